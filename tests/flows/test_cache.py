import json

from ppcv.core.store.results import load_run, query
from tests.conftest import write_questions
from tests.flows.common import computed, decisions
from tests.standins import simulated_questions


def questions_sent(server):
    return [served for served in server.requests if " pens" in served.body["inputs"]]


def test_a_repeat_generates_nothing_but_checks(run_job, server):
    first = run_job()
    assert len(questions_sent(server)) == sum(computed(first).values())
    second = run_job()
    assert len(questions_sent(server)) == 4
    assert sum(served.generated_tokens > 1 for served in server.requests) == 4
    assert not computed(second)
    assert second.stage_costs["cache_hits"].to_list() == first.stage_costs["requests"].to_list()
    assert second.run_id != first.run_id
    assert decisions(second) == decisions(first)


def test_raising_k_generates_only_the_new_branch(run_job):
    three, four = run_job(search="full"), run_job(search="full", top_k=4)
    forked = four.view("critical_tokens").height
    added = four.view("branch_answers").filter(branch=3)
    assert forked > 0
    assert computed(four) == {"candidates": forked, "rollout": forked * 3}
    assert four.stage_costs["generated_tokens"].sum() == added["generated_tokens"].sum()
    branches = query("select run_id, max(branch) from branch_answers group by run_id")
    assert dict(branches.rows()) == {three.run_id: 2, four.run_id: 3}


def test_fresh_reuses_only_paraphrases_and_leaves_the_older_run_whole(run_job):
    first = run_job()
    tokens = first.view("path_tokens")
    fresh = run_job(fresh=True)
    assert computed(fresh) == {s: n for s, n in computed(first).items() if s != "paraphrase"}
    assert load_run(first.run_id).view("path_tokens").equals(tokens)


def test_keys_depend_on_content_and_never_on_ids_order_or_golds(run_job, folder):
    run_job()
    rows = [{"question": row["question"], "answer": "1"} for row in simulated_questions(7)]
    moved = run_job(write_questions(folder / "other.jsonl", [*reversed(rows), rows[0]]))
    assert computed(moved)["solve"] == 1
    assert moved.final_answers["question_id"].n_unique() == 8


def test_a_dry_run_shows_what_is_left_and_changes_nothing(run_job, server, ppcv):
    first = run_job(limit=3)
    server.requests.clear()
    flags = ("--paraphrases", 2, "--top-k", 3, "--max-tokens", 64, "--dry-run", "--json")
    outcome = ppcv("run", "questions.jsonl", "--server", server.url, *flags)
    stages = {row["stage"]: row for row in json.loads(outcome.out)["stages"]}
    assert {stage: row["cached_calls"] for stage, row in stages.items()} == computed(first)
    assert {row["questions_to_do"] for row in stages.values()} == {3}
    solved = first.stage_costs.filter(stage="solve")["generated_tokens"].item()
    assert stages["solve"]["projected_tokens"] == solved
    assert not questions_sent(server)
    assert query("select count(*) from runs").item() == 1


def test_a_run_budget_stops_cleanly_and_the_same_command_goes_on(run_job):
    whole = run_job(db="whole.duckdb")
    budget = whole.stage_costs["generated_tokens"].sum() // 2
    stopped = run_job(run_budget=budget, concurrency=2)
    assert stopped.status == "partial"
    assert "budget" in stopped.message
    assert 0 < stopped.final_answers.height < 6
    assert stopped.stage_costs["generated_tokens"].sum() <= budget
    resumed = run_job()
    assert (resumed.run_id, resumed.status) == (stopped.run_id, "complete")
    assert decisions(resumed) == decisions(whole)
