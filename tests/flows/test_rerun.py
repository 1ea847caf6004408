import json

import pytest

from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import Settings
from tests.flows.common import computed, decisions
from tests.standins import SimulatedModel, smol_tokenizer


@pytest.fixture
def rerun(serverless):
    from ppcv.flows import rerun

    return rerun


def test_a_stage_is_computed_again_and_later_ones_only_if_their_inputs_changed(run_job, rerun):
    parent = run_job(baseline="paraphrase-vote")
    for stage in ("paraphrase", "solve", "probe", "candidates", "rollout"):
        child = rerun(parent.run_id, stage=stage)
        assert computed(child) == {stage: computed(parent)[stage]}
        assert child.view("runs")["parent_run_id", "rerun_stage"].row(0) == (parent.run_id, stage)
        assert decisions(child) == decisions(parent)
    reworded = rerun(parent.run_id, stage="paraphrase", seed=1)
    assert {"paraphrase", "probe", "rollout"} <= set(computed(reworded))
    assert "solve" not in computed(reworded)


def test_a_rerun_reads_its_parents_attempts_and_not_newer_ones(run_job, rerun, server):
    parent = run_job(method="cot")
    server.noise = 0.1
    newer = run_job(method="cot", fresh=True)
    child = rerun(parent.run_id, stage="probe")
    own, older, noisy = (r.view("path_tokens")["probability"] for r in (child, parent, newer))
    assert own.equals(older)
    assert not own.equals(noisy)


def test_decide_applies_an_extractor_and_corrections_with_no_server(run_job, server, folder, ppcv):
    parent = run_job(search="full")
    server.stop()
    (folder / "mine.py").write_text("def extract(response, choices):\n    return '7'\n")
    (folder / "fixes.csv").write_text("id,gold,exclude,reason\nbox-1,7,,typo\nbox-2,,yes,vague\n")
    (folder / "ppcv.toml").write_text('extractor = "mine.py:extract"\ncorrections = "fixes.csv"\n')
    outcome = ppcv("rerun", "latest", "--stage", "decide")
    assert outcome.code == 0
    assert f"Rerun of {parent.run_id} from the 'decide' stage" in outcome.out
    assert "Final answers that changed: 6." in outcome.out
    assert "20.0% (1/5)" in outcome.out
    assert "7" not in parent.final_answers["final_answer"]


def test_skipped_cells_that_could_change_the_winner_leave_it_undecided(run_job, rerun, folder):
    # This reads no answer under the original question's own path, which had won.
    pruned, full = run_job(), run_job(search="full", db="full.duckdb")
    paths = pruned.view("responses").filter(method="cot")["text"].to_list()
    (folder / "mine.py").write_text(
        f"def extract(response, choices):\n    return None if response in {paths!r} else '1'\n"
    )
    decided = rerun(pruned.run_id, stage="decide", extractor="mine.py:extract")
    assert "undecided" in decided.final_answers["outcome"]
    filled = rerun(decided.run_id, stage="candidates")
    expected = rerun(full.run_id, stage="decide", extractor="mine.py:extract", db="full.duckdb")
    assert "undecided" not in filled.final_answers["outcome"]
    assert decisions(filled) == decisions(expected)


def test_a_changed_judge_is_heeded_or_refused_and_never_ignored(run_job, rerun):
    parent, judge = run_job(limit=1), Settings().judge
    with pytest.raises(InputError, match="judge belongs to the stage paraphrase"):
        rerun(parent.run_id, stage="probe", judge=judge)
    [child] = rerun(parent.run_id, judge=judge).view("runs").to_dicts()
    assert (child["rerun_stage"], json.loads(child["settings"])["judge"]) == ("paraphrase", judge)


def test_refusals(run_job, rerun, server):
    run_job(limit=1)
    with pytest.raises(InputError, match=r"top_k belongs to the stage candidates.*--stage candid"):
        rerun("latest", stage="rollout", top_k=5)
    with pytest.raises(InputError, match="cannot change the questions"):
        rerun("latest", stage="solve", limit=2)
    with pytest.raises(InputError, match="no stage 'think'"):
        rerun("latest", stage="think")
    with pytest.raises(InputError, match="cannot mix models"):
        rerun("latest", stage="solve", model="other/model")
    server.backend = SimulatedModel(smol_tokenizer(), weights=1)
    with pytest.raises(InputError, match="cannot mix models"):
        rerun("latest", stage="solve")
