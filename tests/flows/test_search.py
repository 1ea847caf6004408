import polars as pl
import pytest

from tests.conftest import write_questions
from tests.flows.common import computed, say
from tests.standins import ScriptedModel, SimulatedModel, StandIn, smol_tokenizer

DECIDED = ("question_id", "branch", "final_answer", "consistency", "weighted_consistency")


def calls_behind(run):
    """Two forks' own tokens can lead to the very same call."""
    cells = run.view("branch_answers").filter(pl.col("generated_tokens") > 0)
    return set(cells["question_id", "variant", "text", "generated_tokens"].rows())


@pytest.mark.parametrize("critical_tokens", [1, 2])
def test_pruned_decides_as_full_does_and_full_then_fills_the_gaps(run_job, folder, critical_tokens):
    file = write_questions(folder / "more.jsonl", 12)
    pruned = run_job(file, critical_tokens=critical_tokens, concurrency=12)
    full = run_job(file, critical_tokens=critical_tokens, search="full")
    assert pruned.final_answers.select(DECIDED).equals(full.final_answers.select(DECIDED))
    assert "revised" in pruned.final_answers["outcome"]
    assert full.view("candidates")["branch"].max() == 3 * critical_tokens - 1
    assert pruned.view("branch_consistency")["is_bound"].any()
    assert not full.view("branch_consistency")["is_bound"].any()

    assert pruned.view("branch_grid")["is_skipped"].any()
    assert not full.view("branch_grid")["is_skipped"].any()
    assert computed(full) == {"rollout": len(calls_behind(full) - calls_behind(pruned))}


def test_idle_slots_widen_the_search_and_every_rollout_is_stored_and_charged(run_job, server):
    narrow = run_job(concurrency=6, top_k=6, db="narrow.duckdb")
    wide = run_job(top_k=6)
    charged = wide.stage_costs.filter(stage="rollout").row(0, named=True)
    assert wide.final_answers.select(DECIDED).equals(narrow.final_answers.select(DECIDED))
    assert charged["requests"] == len(calls_behind(wide)) > len(calls_behind(narrow))
    assert charged["generated_tokens"] == wide.view("branch_answers")["generated_tokens"].sum()
    assert computed(run_job(top_k=6)) == {}
    assert computed(run_job(top_k=6, db="narrow.duckdb")) == {}


def test_only_the_last_questions_of_a_long_run_widen_their_search(run_job, server, folder):
    server.backend = SimulatedModel(smol_tokenizer(), sound=0.3, length=20)
    file = write_questions(folder / "more.jsonl", 30)
    runs = [
        run_job(file, concurrency=4, top_k=6, db=db, **price)
        for db, price in (("wide.duckdb", {}), ("priced.duckdb", {"generated_price": 1}))
    ]
    wide, narrow = map(calls_behind, runs)
    assert runs[0].final_answers.select(DECIDED).equals(runs[1].final_answers.select(DECIDED))
    assert wide > narrow
    assert {call[0] for call in wide - narrow} <= set(runs[0].final_answers["question_id"][-6:])


def test_branch_0_generates_nothing_that_the_probe_has_shown(run_job):
    run = run_job(search="full")
    forks = run.view("critical_tokens")["question_id", "position"]
    cells = run.view("branch_answers").filter(pl.col("variant") > 0, branch=0)
    path_lengths = run.view("path_tokens").group_by("question_id").len()
    after_the_fork = cells.join(forks, on="question_id").join(path_lengths, on="question_id")
    plainly = (after_the_fork["len"] - after_the_fork["position"] - 1).sum()
    assert 0 < cells["generated_tokens"].sum() < plainly


def test_the_bounded_probe_finds_what_a_whole_one_finds(run_job, server):
    bounded = run_job(critical_tokens=2)
    with StandIn(server.backend, "vllm") as whole_server:
        whole = run_job(critical_tokens=2, server=whole_server.url)
    columns = ("question_id", "rank", "position", "token")
    assert (
        bounded.view("forks")
        .select(columns)
        .sort(columns)
        .equals(whole.view("forks").select(columns).sort(columns))
    )
    assert bounded.view("probes")["top_token"].has_nulls()
    assert not whole.view("probes")["top_token"].has_nulls()


def test_the_cheaper_modes_keep_to_their_limits(run_job):
    floored = run_job(search="full", min_candidate_probability=0.08).view("candidates")
    rivals = floored.filter(pl.col("rank") > 0)
    assert rivals.height > 0
    assert rivals["probability"].min() >= 0.08
    assert floored.height < run_job(search="full").view("candidates").height

    budgeted = run_job(search="full", question_budget=1)
    spent = budgeted.view("branch_answers").filter(pl.col("generated_tokens") > 0)
    assert spent.group_by("question_id").agg(pl.col("branch").n_unique())["branch"].max() == 1
    assert "undecided" not in budgeted.final_answers["outcome"]


@pytest.mark.parametrize("budget", [None, 1])
def test_show_calls_a_skip_harmless_only_without_a_budget(run_job, ppcv, budget):
    run = run_job(question_budget=budget)
    skipped = run.view("branch_grid").filter("is_skipped")["question_id"][0]
    out = ppcv("show", run.run_id, skipped).out
    is_harmless = "could no longer beat the winner" in out
    assert (is_harmless, "may have changed the winner" in out) == (not budget, bool(budget))


def test_no_mismatch_is_stable_with_full_consistency(run_job, server):
    server.backend = SimulatedModel(smol_tokenizer(), fragile=0)
    run = run_job()
    assert set(run.final_answers["outcome", "consistency", "confidence"].rows()) == {
        ("stable", 2, 1)
    }
    assert run.view("critical_tokens").is_empty()


def test_no_usable_paraphrase_leaves_the_answer_unverified(run_job, server):
    def solves_instead(prompt, response):
        is_rewording = response.startswith("Paraphrase")
        return say('Paraphrase: "It is 70."' if is_rewording else "The answer is 70.", response)

    server.backend = ScriptedModel(smol_tokenizer(), solves_instead)
    run = run_job(limit=1)
    assert run.final_answers["final_answer", "outcome", "paraphrases"].row(0) == (
        "70",
        "unverified",
        0,
    )
    assert run.view("paraphrases")["rejection"].count() == 2 * 3


def test_max_tokens_bounds_a_rollout_with_its_prefix(run_job):
    run = run_job(search="full", max_tokens=18)
    cells = run.view("branch_answers")
    assert cells.height > 0
    assert {len(smol_tokenizer().encode(text)) for text in cells["text"]} == {18}
    assert set(run.final_answers["verdict", "outcome"].rows()) == {("truncated", "no_answer")}


@pytest.mark.parametrize(("disputed", "critical"), [("We", " add"), ("nothing else", "The")])
def test_a_text_that_tgi_would_split_anew_is_probed_only_as_a_last_resort(
    run_job, server, folder, disputed, critical
):
    [blank_line] = smol_tokenizer().encode("\n\n")

    class DerailedByOneToken(ScriptedModel):
        def distributions(self, token_ids, start):
            for position, usual in enumerate(super().distributions(token_ids, start), start):
                is_derailed = token_ids[position - 1] == blank_line
                yield self._distribution({" Dan": 0.95}) if is_derailed else usual

    def is_unsure_after_a_blank_line(prompt, response):
        if "Reworded" in prompt and response == disputed:
            return {" take": 0.5, " add": 0.4}
        if response == "We add.\n\n":
            return {"The": 0.4, "So": 0.3}
        return say("We add.\n\nThe answer is 7.", response)

    server.backend = DerailedByOneToken(smol_tokenizer(), is_unsure_after_a_blank_line)
    row = {"question": "What is 3 plus 4?", "paraphrases": ["Reworded, what do 3 and 4 make?"]}
    run = run_job(write_questions(folder / "one.jsonl", [row]))
    assert run.view("critical_tokens")["token"].item() == critical
    assert run.final_answers["final_answer", "outcome"].row(0) == ("7", "confirmed")


def test_a_fork_can_be_kept_before_the_stated_answer(run_job, server, folder):
    def differs_most_at_the_answer(prompt, response):
        if "Reworded" in prompt and response == "We":
            return {" take": 0.5, " add": 0.4}
        if "Reworded" in prompt and response == "We add. The answer is ":
            return {"8": 0.9, "7": 0.05}
        return say("We add. The answer is 7.", response)

    server.backend = ScriptedModel(smol_tokenizer(), differs_most_at_the_answer)
    row = {"question": "What is 3 plus 4?", "paraphrases": ["Reworded, what do 3 and 4 make?"]}
    file = write_questions(folder / "one.jsonl", [row])
    assert run_job(file).view("critical_tokens")["token"].item() == "7"
    assert run_job(file, fork_before_answer=True).view("critical_tokens")["token"].item() == " add"
