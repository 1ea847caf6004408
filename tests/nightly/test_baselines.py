"""What a night is compared with, through whole nights on a stand-in endpoint of set accuracy."""

import json
import re
import tomllib
from contextlib import ExitStack

import pytest

from ppcv.core.store import Database
from tests.conftest import write_questions
from tests.core.scoring.scripted import Judge, saying
from tests.standins import ReplyingModel, StandIn, smol_tokenizer


def answering(is_right):
    """A model that answers question N rightly if `is_right(N)`."""

    def respond(prompt):
        found = re.search(r"What is (\d+) plus 1\?", prompt)
        return f"\\boxed{{{int(found[1]) + is_right(int(found[1]))}}}" if found else "Yes"

    return ReplyingModel(smol_tokenizer(), respond)


def right_on(percent):
    """Of any 20 questions in a row it gets this share right, the first ones first."""
    return answering(lambda number: number % 20 < percent / 5)


def write_sums(path, numbers, wrong_golds=()):
    rows = [
        {"question": f"What is {n} plus 1?", "answer": n + 1 + 5 * (n in wrong_golds)}
        for n in numbers
    ]
    write_questions(path, rows)


class Nights:
    """Writes ppcv.toml and runs nights of it. `servers` are started as they are first named."""

    def __init__(self, folder, ppcv, stack):
        self.folder, self.ppcv, self.stack, self.servers = folder, ppcv, stack, {}
        write_sums(folder / "q.jsonl", range(40))

    def serve(self, model, name="a"):
        if name not in self.servers:
            server = StandIn(model, "chat", prefill_logprobs=False)
            self.servers[name] = self.stack.enter_context(server)
        self.servers[name].backend = model
        return f'server = "{self.servers[name].url}"'

    def write(self, *lines, suite="s", sets=("q",), models=None):
        models = models or [f'server = "{self.servers["a"].url}"']
        tables = ", ".join(f"{{ {model} }}" for model in models)
        datasets = ", ".join(each if "=" in each else f'"{each}.jsonl"' for each in sets)
        top = ['method = "cot"', "concurrency = 32", f"[suites.{suite}]", "reports = false"]
        table = [f"datasets = [{datasets}]", f"models = [{tables}]", *lines]
        (self.folder / "ppcv.toml").write_text("\n".join([*top, *table]))

    def run(self, *flags):
        """The exit code. `night` and `entries` then hold what was printed."""
        code, out, err = self.ppcv("nightly", "--json", *flags)
        assert out, err
        [self.night] = json.loads(out)["nights"]
        self.entries = {entry["entry"]: entry for entry in self.night["entries"]}
        return code

    def of(self, percent, *lines, flags=(), **suite):
        """The exit code of a night of one model with this accuracy."""
        self.serve(right_on(percent))
        self.write(*lines, **suite)
        return self.run(*flags)


@pytest.fixture
def nights(folder, database, ppcv):
    with ExitStack() as stack:
        yield Nights(folder, ppcv, stack)


def test_the_questions_that_a_trial_night_left_out_are_gated(nights):
    assert nights.of(100, "limit = 10") == 0
    assert nights.of(90) == 4
    # It still gets the trial's ten questions right.
    nights.serve(answering(lambda number: number < 10))
    assert nights.run() == 3


def test_an_unchanged_model_adds_questions_to_the_baseline_on_an_inconclusive_night(nights, folder):
    nights.servers["a"] = nights.stack.enter_context(StandIn(right_on(100), "vllm"))
    write_sums(folder / "q.jsonl", range(120))
    assert nights.of(100, "margin = 0.01") == 0
    write_sums(folder / "q.jsonl", range(140))
    nights.serve(answering(lambda number: number > 0))
    assert (nights.run(), nights.entries["s/q"]["drift"]["status"]) == (4, "unchanged")
    nights.serve(answering(lambda number: number < 120))
    assert nights.run() == 3


@pytest.mark.parametrize(("setting", "is_blamed"), [("", True), ("max_tokens = 900", False)])
def test_server_noise_is_blamed_only_if_nothing_changed(nights, folder, ppcv, setting, is_blamed):
    nights.servers["a"] = nights.stack.enter_context(StandIn(right_on(100), "vllm"))
    write_sums(folder / "q.jsonl", range(120))
    assert nights.of(100, "margin = 0.01") == 0
    nights.serve(answering(lambda number: number > 0))
    nights.write("margin = 0.01", setting)
    code, out, _ = ppcv("nightly")
    assert (code, "probably the server's noise" in out) == (4, is_blamed)
    assert ("Breaking tokens" in out) != is_blamed


@pytest.mark.parametrize("sets", [["q"], ["q", "more"]])
def test_a_worse_model_cannot_pass_on_questions_for_which_it_is_the_baseline(nights, folder, sets):
    assert nights.of(100) == 0
    write_sums(folder / f"{sets[-1]}.jsonl", range(40 * (len(sets) - 1), 400))
    nights.serve(answering(lambda number: number % 40 > 4))
    nights.write(sets=sets)
    assert [nights.run(), nights.run()] == [4, 4]
    assert "stored as the baseline" not in json.dumps(nights.night).lower()
    assert nights.of(100, sets=sets) in (0, 4)
    nights.serve(answering(lambda number: number % 40 > 4))
    assert nights.run() == 3


def test_a_regression_does_not_claim_to_have_stored_a_new_set(nights, folder, ppcv):
    assert nights.of(100) == 0
    write_sums(folder / "more.jsonl", range(100, 120))
    assert nights.of(50, sets=["q", "more"]) == 3
    assert nights.entries["s/more"]["reason"] == "not stored"
    assert "s/more" not in ppcv("baseline").out


def test_a_gain_is_kept_until_a_drop_is_accepted_and_pruning_spares_it(nights, ppcv):
    assert [nights.of(60), nights.of(90)] == [0, 0]
    pruned = ppcv("prune", "--older-than", 0, "--whole").out
    assert "keep: the next night is compared with it" in pruned
    assert [nights.of(60), nights.of(60)] == [3, 3]
    assert "The last night of the suite 's' is now the baseline" in ppcv("baseline", "s").out
    assert nights.of(60) == 0


def test_a_gain_on_a_baseline_with_next_to_nothing_right_is_kept(nights, folder):
    write_sums(folder / "q.jsonl", range(63))
    lucky, good = answering(lambda number: number == 0), answering(lambda number: number > 5)
    nights.serve(lucky)
    nights.write()
    assert nights.run() == 0
    nights.serve(good)
    assert nights.run() == 0
    nights.serve(lucky)
    assert nights.run() == 3


def test_a_split_file_keeps_its_baseline_and_an_accepted_part_is_let_go(nights, folder, ppcv):
    assert [nights.of(90), nights.of(90)] == [0, 0]
    for start, name in enumerate("abc"):
        write_sums(folder / f"{name}.jsonl", range(start, 40, 3))
    assert nights.of(20, sets="abc") == 3
    for name in "abc":
        assert ppcv("baseline", f"s/{name}").code == 0
    assert nights.run() == 0


@pytest.mark.parametrize("model", ["", 'name = "renamed", '])
def test_a_suite_that_is_renamed_with_its_file_keeps_its_baseline(nights, folder, model):
    assert nights.of(90) == 0
    (folder / "q.jsonl").rename(folder / "other.jsonl")
    nights.write(suite="t", sets=["other"], models=[model + nights.serve(right_on(20))])
    assert nights.run() == 3


@pytest.mark.parametrize(("percent", "code", "gate"), [(90, 0, "baseline"), (10, 3, "regression")])
def test_a_new_suite_with_a_few_old_questions_can_only_show_a_drop(nights, percent, code, gate):
    assert nights.of(90) == 0
    assert nights.of(percent, "limit = 15", suite="t") == code
    assert nights.entries["t/q"]["gate"] == gate


def test_a_dropped_set_is_not_missed_but_dropped_questions_are(nights, folder):
    write_sums(folder / "more.jsonl", range(100, 120))
    assert nights.of(90, sets=["q", "more"]) == 0
    assert nights.of(90) == 0
    assert nights.of(90, "limit = 20") == 4


def test_a_second_way_of_asking_a_file_gets_its_own_baseline(nights):
    assert nights.of(90) == 0
    nights.write(sets=["q", '{ dataset = "q.jsonl", name = "again" }'])
    nights.run()
    assert [nights.entries[name]["gate"] for name in ("s/q", "s/again")] == ["pass", "baseline"]


def test_a_total_that_leaves_out_a_new_set_is_not_called_all_sets(nights, folder, ppcv):
    assert nights.of(90) == 0
    write_sums(folder / "more.jsonl", range(100, 120))
    nights.write(sets=["q", "more"])
    assert re.search(r"sets compared +40 ", ppcv("nightly").out)
    assert re.search(r"all sets +60 ", ppcv("nightly").out)


def test_unnamed_models_may_change_places_and_a_new_one_inherits_nothing(nights):
    good, poor = nights.serve(right_on(90)), nights.serve(right_on(30), "b")
    nights.write(models=[good, poor])
    assert nights.run() == 0
    nights.write(models=[nights.serve(right_on(10), "c"), poor, good])
    assert nights.run() == 0
    gates = {name: entry["gate"] for name, entry in nights.entries.items()}
    assert gates == {"s/q": "pass", "s/q/model2": "pass", "s/q/model3": "baseline"}
    # One that takes another's place is gated against it.
    nights.write(models=[nights.serve(right_on(10), "d"), poor])
    assert (nights.run(), nights.entries["s/q"]["gate"]) == (3, "regression")


def test_a_model_that_moves_to_a_removed_ones_url_keeps_its_own_baseline(nights):
    good, poor = nights.serve(right_on(90)), nights.serve(right_on(30), "b")
    codes = []
    for models in ([good, poor], [good], [poor]):
        nights.write(models=models)
        codes.append(nights.run())
    assert codes == [0, 0, 3]


def test_corrected_golds_fail_no_unchanged_model(nights, folder):
    write_sums(folder / "q.jsonl", range(40), wrong_golds=range(8))
    assert nights.of(90) == 0
    write_sums(folder / "q.jsonl", range(40), wrong_golds=range(8, 16))
    assert nights.run() == 0
    assert nights.entries["s/q"]["methods"][0]["questions"] == 40


@pytest.mark.parametrize(("rambling", "exit_code"), [(0, 0), (8, 0), (20, 4)])
def test_a_first_night_warns_of_answers_lost_to_max_tokens(nights, ppcv, rambling, exit_code):
    def respond(prompt):
        number = int((re.findall(r"What is (\d+)", prompt) or [99])[0])
        return "Well, " * 50 * (number < rambling) + f"\\boxed{{{number + 1}}}"

    nights.write("max_tokens = 20", models=[nights.serve(ReplyingModel(smol_tokenizer(), respond))])
    code, out, _ = ppcv("nightly")
    assert (code, "Next steps" in out) == (exit_code, bool(rambling))
    assert (f"cut off {rambling} of 40 responses" in out) == bool(rambling)


def test_a_night_that_compared_nothing_fails_in_ci(nights, ppcv, monkeypatch):
    monkeypatch.setenv("CI", "true")
    assert nights.of(90) == 4
    assert "nothing" in nights.entries["s/q"]["headline"].lower()
    assert nights.run() == 0


def test_in_ci_a_poor_first_night_names_the_missing_baseline_first(nights, folder, monkeypatch):
    monkeypatch.setenv("CI", "true")
    write_sums(folder / "hard.jsonl", range(100, 120), wrong_golds=range(100, 120))
    assert nights.of(90, sets=["hard"]) == 4
    message = nights.entries["s/hard"]["message"]
    assert message.index("no baseline to compare with") < message.index("No answer is right")


def test_in_ci_a_first_night_of_several_sets_blames_no_one_set(nights, ppcv, folder, monkeypatch):
    monkeypatch.setenv("CI", "true")
    write_sums(folder / "hard.jsonl", range(100, 120), wrong_golds=range(100, 120))
    nights.write(models=[nights.serve(right_on(90))], sets=["q", "hard"])
    code, out, _ = ppcv("nightly")
    assert code == 4
    assert "in 2 sets. There is no baseline to compare with" in " ".join(out.split())


def test_a_candidate_is_gated_against_another_model_and_no_baseline_moves(nights, ppcv, database):
    prod = 'name = "prod", ' + nights.serve(right_on(90))
    nights.write(models=[prod, 'name = "cand", ' + nights.serve(right_on(35), "b")])
    assert nights.run("--against", "prod", "--meta", "commit=4f2a") == 3
    assert [nights.entries[f"s/q/{name}"]["status"] for name in ("prod", "cand")] == [
        "success",
        "regression",
    ]
    assert database.query("select meta ->> 'commit' from runs").rows() == [("4f2a",)] * 2
    nights.serve(right_on(90), "b")
    assert nights.run("--against", "prod") == 0
    assert json.loads(ppcv("baseline", "--format", "json").out) == []

    nights.servers["a"].fault = lambda body: 400
    assert nights.run("--against", "prod") == 1


def test_a_fresh_runner_is_gated_against_a_file(nights, folder, ppcv):
    good, poor = nights.serve(right_on(90)), nights.serve(right_on(30), "b")
    nights.write(models=[good, poor])
    assert nights.run() == 0
    assert "baselines of 2 sets" in ppcv("baseline", "--out", "main.jsonl").out
    against = ("--against", "main.jsonl", "--db")
    nights.write(models=[poor, good])
    assert nights.run(*against, "one.duckdb") == 0
    assert nights.of(30, flags=(*against, "two.duckdb")) == 3
    # Other questions have nothing to be compared with, in CI or not.
    write_sums(folder / "q.jsonl", range(100, 120))
    assert nights.run(*against, "two.duckdb") == 4
    nights.write(models=[f'name = "cand", {good}'])
    assert nights.run(*against, "two.duckdb") == 2
    assert "any of s, s/model2" in nights.entries["s/q/cand"]["message"]


def test_a_comment_from_ci_names_nothing_that_only_the_job_had(nights, folder, ppcv, monkeypatch):
    assert nights.of(90) == 0
    ppcv("baseline", "--out", "main.jsonl")
    monkeypatch.setenv("CI", "true")
    flags = ("--against", "main.jsonl", "--db", "ci.duckdb", "--out", "verdict.md")
    nights.write(models=[nights.serve(right_on(30))])
    config = folder / "ppcv.toml"
    config.write_text(config.read_text().replace("reports = false", ""))
    assert nights.run(*flags) == 3
    comment = (folder / "verdict.md").read_text().replace("\\", "")
    assert "The night's page: reports/s/" in comment
    assert [word for word in (str(folder), "ppcv compare", "model_id") if word in comment] == []


def test_a_set_that_the_file_lacks_is_named_on_writing_and_on_gating(nights, folder, ppcv):
    write_sums(folder / "hard.jsonl", range(100, 120), wrong_golds=range(100, 120))
    nights.write(sets=["q", "hard"], models=[nights.serve(right_on(90))])
    assert nights.run() == 4
    assert "The file lacks s/hard" in ppcv("baseline", "--out", "main.jsonl").err
    assert nights.run("--against", "main.jsonl", "--db", "ci.duckdb") == 4
    assert "main.jsonl has no results for this set" in nights.entries["s/hard"]["message"]


def test_a_file_loses_no_suite_that_this_database_lacks(nights, folder, ppcv):
    assert nights.of(90) == 0
    assert ppcv("baseline", "--out", "main.jsonl").code == 0
    written, config = (folder / "main.jsonl").read_text(), folder / "ppcv.toml"
    assert nights.of(90, suite="t", flags=["--db", "other.duckdb"]) == 0
    config.write_text(config.read_text() + '\n[suites.s]\ndatasets = ["q.jsonl"]')
    code, _, err = ppcv("baseline", "--out", "main.jsonl", "--db", "other.duckdb")
    assert (code, "baselines of suite s" in err) == (2, True)
    assert (folder / "main.jsonl").read_text() == written


def test_a_night_is_gated_against_an_earlier_one(nights, ppcv):
    assert nights.of(90) == 0
    first = f"s@{nights.night['night']}"
    assert nights.of(30) == 3
    assert nights.run("--against", f"s@{nights.night['night']}") == 0
    assert nights.run("--against", first) == 3
    assert nights.run("--against", "s@1999-01-01") == 2


@pytest.mark.parametrize(
    ("name", "message"),
    [("typo", "a model in suite s (prod)"), ("prod", "the only model"), ("", "is empty")],
)
def test_a_mistaken_reference_is_named_before_anything_runs(nights, ppcv, name, message):
    nights.write(models=['name = "prod", ' + nights.serve(right_on(90))])
    code, _, err = ppcv("nightly", "--against", name)
    assert (code, message in err, nights.servers["a"].requests) == (2, True, [])


def test_a_night_with_a_missing_run_is_not_accepted(nights, ppcv):
    assert nights.of(90, sets=["q", "gone"]) == 1
    code, _, err = ppcv("baseline", "s")
    assert (code, "no run of s/gone" in err) == (2, True)


def test_a_question_that_always_fails_hides_no_drop(nights):
    nights.serve(right_on(90))
    nights.servers["a"].fault = lambda body: 422 if "is 7 plus" in str(body) else None
    assert [nights.of(percent, flags=["--fresh"]) for percent in (90, 20)] == [1, 3]
    nights.servers["a"].fault = None
    assert [nights.of(percent, flags=["--fresh"]) for percent in (20, 90)] == [3, 0]


def test_a_settled_night_stops_early_and_is_no_baseline(nights, folder, database, ppcv):
    for start, name in enumerate("abc"):
        write_sums(folder / f"{name}.jsonl", range(start, 600, 3))
    assert nights.of(90, "margin = 0.1", sets="abc", flags=["--until-settled"]) == 0
    assert set(database.query("select status from runs")["status"]) == {"complete"}
    for percent, code in ((90, 0), (30, 3)):
        nights.serve(right_on(percent))
        nights.servers["a"].requests.clear()
        assert nights.run("--until-settled") == code
        assert len(nights.servers["a"].requests) < 300
    assert database.query("from runs where status = 'sampled'").height == 6
    assert database.query("from verdicts where is_sample").height == 6
    assert database.query("from shared.reference_runs").height == 3
    assert "must be complete" in ppcv("baseline", "s").err


def test_a_gain_is_kept_in_a_file_and_through_a_slow_decline(nights, folder, ppcv):
    write_sums(folder / "q.jsonl", range(100))
    assert [nights.of(percent, "margin = 0.15") for percent in (60, 90)] == [0, 0]
    assert "baselines of 1 set" in ppcv("baseline", "--out", "main.jsonl").out
    # Each night loses five answers, which is no significant drop from the last.
    assert [nights.of(percent, "margin = 0.15") for percent in (85, 80, 75)] == [0, 0, 3]
    assert "compared with the best night" in nights.entries["s/q"]["message"]
    assert nights.of(60, flags=("--against", "main.jsonl", "--db", "other.duckdb")) == 3


def test_a_sample_that_gains_is_asked_the_rest_so_that_the_gain_is_kept(nights, folder):
    write_sums(folder / "q.jsonl", range(300))
    codes = [nights.of(each, "margin = 0.1", flags=["--until-settled"]) for each in (50, 100, 50)]
    assert codes == [0, 0, 3]


def test_a_sample_overlooks_no_small_topic_that_collapsed(nights, folder):
    rows = [
        {"question": f"What is {n} plus 1?", "answer": n + 1, "topic": "rare" if n < 6 else "usual"}
        for n in range(600)
    ]
    write_questions(folder / "q.jsonl", rows)
    assert nights.of(100, "margin = 0.1") == 0
    nights.serve(answering(lambda number: number >= 6))
    assert nights.run("--until-settled") in (3, 4)
    assert not nights.entries["s/q"]["is_sample"]


def test_a_sample_does_not_hide_that_most_of_a_small_set_is_gone(nights, folder):
    write_sums(folder / "q.jsonl", range(200))
    write_sums(folder / "few.jsonl", range(300, 308))
    assert nights.of(100, "margin = 0.2", sets=["q", "few"]) == 0
    write_sums(folder / "few.jsonl", [300])
    assert nights.run("--until-settled") == 4


def test_a_base_that_todays_scorer_or_golds_spoil_passes_nothing(nights, folder):
    assert nights.of(90) == 0
    write_sums(folder / "q.jsonl", range(40), wrong_golds=range(1, 40))
    assert nights.of(30) == 4
    write_sums(folder / "q.jsonl", range(40))
    (folder / "mine.py").write_text("def arrow(row, text):\n    return text == '=> 1'\n")
    nights.serve(ReplyingModel(smol_tokenizer(), lambda p: f"=> {int('What is 1' in p)}"))
    nights.write('scorer = "mine.py:arrow"')
    assert (nights.run(), nights.entries["s/q"]["reason"]) == (4, "base spoiled")
    assert "it used to score 90.0%" in nights.entries["s/q"]["message"]


def test_excluding_or_blanking_what_broke_hides_no_drop(nights, folder):
    def write(gold_of):
        rows = [
            {"id": f"q{n}", "question": f"What is {n} plus 1?", "answer": gold_of(n)}
            for n in range(40)
        ]
        write_questions(folder / "q.jsonl", rows)

    write(lambda n: n + 1)
    assert nights.of(90) == 0
    excluded = "".join(f"q{n},true\n" for n in range(40) if n % 20 >= 10)
    (folder / "fix.csv").write_text(f"id,exclude\n{excluded}")
    assert [nights.of(percent, 'corrections = "fix.csv"') for percent in (50, 90)] == [4, 0]
    # The one corrected gold has the baseline scored again.
    write(lambda n: n + 1 + (n == 0) if n % 20 < 10 else None)
    assert (nights.of(50), nights.entries["s/q"]["reason"]) == (4, "questions left out")


def test_a_night_in_which_a_model_never_ran_does_not_pass_a_comparison(nights, ppcv):
    nights.write(models=[nights.serve(right_on(90), name) for name in "ab"])
    nights.run()
    first = nights.night["night"]
    nights.servers["b"].stop()
    assert nights.run() == 1
    code, _, err = ppcv("compare", f"s@{first}", f"s@{nights.night['night']}", "--gate")
    assert (code, "no run of s/model2" in err) == (2, True)


def test_a_judged_set_is_gated_on_a_fresh_runner_and_by_corrected_golds(nights, folder, ppcv):
    grader = nights.stack.enter_context(saying(Judge()))
    lines = ['kind = "judged"', f'grader = {{ server = "{grader.url}" }}']
    write_sums(folder / "q.jsonl", range(10, 22))
    assert nights.of(100, *lines) == 0
    ppcv("baseline", "--out", "main.jsonl")
    against = ("--against", "main.jsonl", "--db", "other.duckdb")
    assert [nights.of(percent, *lines, flags=against) for percent in (100, 0)] == [0, 3]
    reruns = "select count(parent_run_id), arg_max(suite, run_number) from runs"
    assert Database(folder / "other.duckdb").query(reruns).row(0) == (1, "s")

    write_sums(folder / "q.jsonl", range(10, 22), wrong_golds=range(10, 13))
    assert nights.of(100, *lines) == 0
    assert nights.entries["s/q"]["methods"][0]["questions"] == 12


def test_a_night_resumed_without_logprobs_keeps_no_answers_of_a_better_model(nights, folder):
    write_sums(folder / "more.jsonl", [100])
    assert nights.of(100, sets=["q", "more"]) == 0
    server = nights.servers["a"]
    server.fault = lambda body: 422 if "is 100 plus" in str(body) else None
    assert nights.run() == 1
    kept = nights.entries["s/q"]["run_id"]
    assert (nights.run(), nights.entries["s/q"]["run_id"]) == (1, kept)
    server.fault = None
    nights.serve(answering(lambda number: number % 4 != 1))
    assert nights.run() == 3


def test_a_suite_of_another_file_is_not_taken_for_a_renamed_one(nights, folder):
    assert nights.of(90) == 0
    nights.write(suite="t", models=[nights.serve(right_on(30), "b")])
    (folder / "ppcv.toml").rename(folder / "small.toml")
    nights.write()
    assert (nights.run("--config", "small.toml"), nights.entries["t/q"]["gate"]) == (0, "baseline")


def test_a_suite_that_gets_its_old_name_back_keeps_what_it_gained_since(nights):
    assert [nights.of(60), nights.of(90, suite="t"), nights.of(60)] == [0, 0, 3]


def test_a_candidate_does_not_pass_by_dropping_a_set_of_the_file(nights, folder, ppcv):
    write_sums(folder / "more.jsonl", range(100, 120))
    assert nights.of(90, sets=["q", "more"]) == 0
    ppcv("baseline", "--out", "main.jsonl")
    assert nights.of(90, flags=["--against", "main.jsonl"]) == 4
    assert nights.entries["s/q"]["reason"] == "questions left out"


@pytest.mark.parametrize(
    ("reply", "is_said"), [("Laos lies next to Vietnam, in Asia.", True), ("Asia", False)]
)
def test_show_says_why_an_answer_without_the_gold_is_right(nights, folder, ppcv, reply, is_said):
    nights.serve(ReplyingModel(smol_tokenizer(), lambda prompt: reply))
    (folder / "q.jsonl").write_text('{"id": "q", "question": "Where is Laos?", "answer": "Asia"}')
    nights.write()
    nights.run()
    out = ppcv("show", "latest", "q").out
    assert ("Result: correct" in out, "text around the final answer" in out) == (True, is_said)


@pytest.mark.parametrize(("reply", "is_said"), [("So it is 45 ", True), ("So it is not ", False)])
def test_show_says_why_a_number_at_a_cut_is_no_answer(nights, ppcv, reply, is_said):
    tokenizer = smol_tokenizer()
    nights.serve(ReplyingModel(tokenizer, lambda prompt: reply * 9))
    nights.write(f"max_tokens = {len(tokenizer.encode(reply.strip()))}")
    nights.run()
    question = ppcv("sql", "select min(question_id) from questions").out.split()[-1]
    out = ppcv("show", "latest", question).out
    why = "Its last number may be incomplete, so it does not count as an answer."
    assert ("cut off at max_tokens" in out, why in out) == (True, is_said)


def test_against_a_file_noise_is_suggested_only_for_a_slight_drop_on_the_same_server(
    nights, folder, ppcv
):
    write_sums(folder / "q.jsonl", range(40))
    assert nights.of(100) == 0
    ppcv("baseline", "--out", "main.jsonl")
    for broken, server, is_suggested in ((1, "a", True), (4, "a", False), (1, "b", False)):
        nights.write(models=[nights.serve(answering(lambda n, k=broken: n >= k), server)])
        code, out, _ = ppcv("nightly", "--against", "main.jsonl")
        assert (code, "may be the server's noise" in out) == (4, is_suggested)


def test_more_questions_are_advised_only_if_they_would_settle_the_night(nights, folder, ppcv):
    assert nights.of(90) == 0
    ppcv("baseline", "--out", "main.jsonl")
    nights.serve(right_on(85))
    for questions, is_advised in ((40, True), (20, False)):
        write_sums(folder / "q.jsonl", range(questions))
        code, out, _ = ppcv("nightly", "--against", "main.jsonl")
        assert (code, "If you add questions" in out) == (4, is_advised)


def test_in_ci_a_dropped_set_keeps_a_night_from_passing_until_it_is_accepted(
    nights, folder, ppcv, monkeypatch
):
    write_sums(folder / "more.jsonl", range(100, 120))
    assert nights.of(90, sets=["q", "more"]) == 0
    monkeypatch.setenv("CI", "true")
    assert nights.of(90) == 4
    assert "one of the baseline's sets is missing" in nights.entries["s/q"]["message"]
    assert ppcv("baseline", "s").code == 0
    assert nights.of(90) == 0


def test_in_ci_a_renamed_file_is_no_dropped_set(nights, folder, monkeypatch):
    assert nights.of(90) == 0
    monkeypatch.setenv("CI", "true")
    (folder / "q.jsonl").rename(folder / "renamed.jsonl")
    assert [nights.of(90, sets=["renamed"]) for _ in range(2)] == [0, 0]


def test_a_candidate_does_not_pass_against_a_production_that_answers_nothing(nights):
    down = ReplyingModel(smol_tokenizer(), lambda prompt: "Back soon.")
    nights.write(models=['name = "prod", ' + nights.serve(down), nights.serve(right_on(30), "b")])
    assert nights.run("--against", "prod") == 4


def test_rows_that_only_a_templates_column_tells_apart_are_gated_one_by_one(nights, folder):
    rows = [{"question": "Add one.", "n": n, "answer": n + 1} for n in range(20)]
    write_questions(folder / "q.jsonl", rows)
    template = 'prompts.math.template = "{question} What is {n} plus 1?"'
    assert [nights.of(90, template), nights.of(30, template)] == [0, 3]


def test_a_candidate_that_is_production_itself_says_so(nights):
    server = nights.serve(right_on(90))
    nights.write(models=[f'name = "{name}", {server}' for name in ("prod", "cand")])
    assert nights.run("--against", "prod") == 0
    assert "one model was asked twice" in nights.night["models"][1]["message"]


def test_a_night_is_refused_if_its_only_model_overrides_the_server_variable(
    nights, ppcv, monkeypatch
):
    production, candidate = nights.serve(right_on(90)), nights.serve(right_on(30), "b")
    nights.write(models=[production])
    monkeypatch.setenv("PPCV_SERVER", tomllib.loads(production)["server"] + "/")
    assert nights.run() == 0
    monkeypatch.setenv("PPCV_SERVER", tomllib.loads(candidate)["server"])
    refused = ppcv("nightly")
    assert refused.code == 2
    assert "PPCV_SERVER and `models` in ppcv.toml name different servers" in refused.err
    nights.write(models=[production, candidate])
    assert nights.run() == 0


@pytest.mark.parametrize(("right", "is_weak"), [(0, True), (90, False)])
def test_accepting_a_night_that_was_unfit_says_so(nights, ppcv, right, is_weak):
    nights.of(right)
    code, _, err = ppcv("baseline", "s")
    assert (code, "s/q is a weak baseline" in err) == (0, is_weak)


def test_a_pass_against_a_file_says_if_the_server_is_still_productions(nights, ppcv):
    assert nights.of(90) == 0
    ppcv("baseline", "--out", "main.jsonl")
    flags = ("--against", "main.jsonl", "--meta", "commit=abc", "--db")
    assert nights.run(*flags, "same.duckdb") == 0
    assert "check that `server` points at the candidate" in nights.night["models"][0]["message"]
    nights.write(models=[nights.serve(right_on(90), "candidate")])
    assert nights.run(*flags, "other.duckdb") == 0
    assert "points at the candidate" not in nights.night["models"][0]["message"]
