"""Each stage alone, from a trace to a trace."""

from dataclasses import fields, replace

import pytest

from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import STAGES
from ppcv.core.model.trace import Fork, Paraphrase, Pin, Response
from ppcv.core.store.tables import EVIDENCE, schema_of
from ppcv.core.store.traces import RECORDS
from ppcv.flows.evaluate import STAGE_TASKS
from ppcv.tasks import candidates, decide, paraphrase, probe, rollout, solve
from tests.tasks.conftest import NEW, ROW

REWORDED = "Consider the following. " + ROW["question"]


def test_paraphrase_tops_up_a_pin_and_weighs_what_it_keeps(take):
    trace = take(replace(NEW, pin=Pin(1, (REWORDED,))), paraphrase)
    kept = [(each.variant, each.source) for each in trace.paraphrases if each.variant]
    assert kept == [(1, "pinned"), (2, "model")]
    assert sum(each.weight for each in trace.weights) == pytest.approx(10**9, abs=1)
    assert len(trace.calls) == len(trace.paraphrases) - 1


def test_solve_adds_the_path_as_plain_decoding_s_response(take):
    trace = take(NEW, solve, max_tokens=5)
    [response], [call] = trace.responses, trace.calls
    assert (response.method, response.finish_reason) == ("cot", "length")
    assert response.text == "".join(trace.path.tokens)
    assert (call.stage, call.generated_tokens) == ("solve", 5)


def test_probe_forks_where_a_paraphrase_prefers_another_token(take):
    solved = take(NEW, paraphrase, solve)
    [fork] = take(solved, probe).forks
    assert fork.token == solved.path.tokens[fork.position] != fork.top_token
    assert fork.delta == pytest.approx(fork.top_probability - fork.expected_probability)
    assert not take(replace(solved, fork_limit=0), probe).forks


def test_candidates_start_with_the_path_s_own_token(take):
    solved = take(NEW, solve)
    forked = replace(solved, forks=(Fork(0, 4, "", 0.5, 1, 0.2, "", 0.7),))
    found = take(forked, candidates).candidates
    assert [(each.branch, each.position) for each in found] == [(0, 4), (1, 4), (2, 4)]
    assert found[0].token_id == solved.path.token_ids[4]
    assert len({each.token_id for each in found}) == 3


def test_rollout_fills_the_grid_from_each_branch_s_token(take):
    branched = take(NEW, paraphrase, solve, probe, candidates)
    cells = take(branched, rollout, search="full").responses[1:]
    assert [(r.branch, r.variant) for r in cells if r.variant == 0] == [(0, 0), (1, 0), (2, 0)]
    assert len(cells) == 9
    for response in cells:
        own = branched.candidates[response.branch]
        assert response.text.startswith("".join(branched.path.tokens[: own.position]) + own.token)


def test_decide_votes_and_scores(take):
    def said(method, variant, answer):
        return Response(method, 0, variant, f"The answer is {answer}.", "eos", 0, 5, False)

    votes = [said("paraphrase-vote", v, a) for v, a in enumerate([1, ROW["answer"], ROW["answer"]])]
    reworded = tuple(Paraphrase(v, v, REWORDED, "file", None, 0.9) for v in (1, 2))
    trace = replace(NEW, paraphrases=reworded, responses=(said("cot", 0, 1), *votes))
    verdicts = take(trace, decide, method="paraphrase-vote")["verdicts"]
    assert verdicts["method", "answer", "verdict"].rows() == [
        ("cot", "1", "wrong"),
        ("paraphrase-vote", ROW["answer"], "correct"),
    ]


def test_the_recipe_has_every_stage_after_those_that_it_needs():
    names = [task.name for task in STAGE_TASKS]
    assert names == list(STAGES)
    for place, stage in enumerate(STAGES.values()):
        assert {needed.name for needed in stage.needs} <= set(names[:place])


def test_every_setting_says_what_owns_it():
    owners = {name: Settings.owner_of(name) for name in Settings.model_fields}
    assert {name for name, owner in owners.items() if owner == STAGES["probe"]} == {
        "critical_tokens",
        "fork_before_answer",
    }
    assert Settings.owner_of("prompts.math_paraphrase") == owners["judge"]


def test_a_record_s_fields_are_its_table_s_columns():
    assert set(EVIDENCE) - set(RECORDS) == {"questions"}
    for table, record in RECORDS.items():
        derived = {name for name, value in vars(record).items() if isinstance(value, property)}
        own = {field.name for field in fields(record)} | derived
        assert own | {"run_id", "question_id"} == set(schema_of(table))
