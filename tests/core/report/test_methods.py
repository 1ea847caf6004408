"""Each sort of method and run, as the terminal prints it and the report shows it."""

import json
import re

from ppcv.cli.summary import print_summary
from ppcv.core.datasets.logs.groups import LogGroup
from ppcv.core.datasets.logs.log import Log, LogFile, LoggedQuestion, Sample, Wording
from ppcv.core.model.score import Score
from ppcv.core.store import Database
from ppcv.core.store.imports import import_logs
from ppcv.core.store.results import Run
from tests.browser import PHONE
from tests.conftest import write_questions
from tests.core.report.reading import fits_the_screen, of_question, open_question, table
from tests.nightly.stored import add_run
from tests.stored_runs import change, rows_of
from tests.tasks import shortest


def words(outcome):
    assert outcome.code == 0, outcome.err
    return " ".join(outcome.out.split())


def test_a_plain_run_speaks_of_no_check_and_no_other_method(server, folder, ppcv):
    write_questions(folder / "q.jsonl", 2)
    printed = words(ppcv("run", "q.jsonl", "--server", server.url, "--method", "cot"))
    assert "question answer gold result" in printed
    printed += words(ppcv("show", "latest", "box-1"))
    for word in ("unverified", "(before)", "consistency", "Initial", "against"):
        assert word not in printed


def test_show_prints_each_vote_with_its_tally_and_weights(weighted, ppcv):
    [final] = of_question(weighted, "final_answers", "vote", "box-1")
    printed = words(ppcv("show", "vote", "box-1"))
    tally = f"{final['final_answer']} has {final['confidence']:.1%}"
    assert f"weighted-vote: {final['final_answer']} Tally: {tally}" in printed
    assert f"(voted, vote share {final['confidence']:.1%})" in printed
    votes = of_question(weighted, "votes", "vote", "box-1")
    assert len(votes) == 10
    for vote in votes:
        own = printed.split(f"{vote['method']}: ")[1]
        assert f"{vote['branch'] + 1} original {vote['answer']} {vote['weight']:.1%}" in own
    whole = words(ppcv("show", "vote", "box-1", "--texts"))
    for row in of_question(weighted, "responses", "vote", "box-1"):
        assert row["text"].strip() in whole


def test_a_newly_declared_method_is_printed_listed_and_reported(server, folder, ppcv, report):
    from ppcv.flows import evaluate

    with shortest.declared():
        dataset = write_questions(folder / "q.jsonl", 3)
        run = evaluate(dataset, server=server.url, method="shortest", tag="new")
    rows = rows_of(Database(run.db), "method_accuracy", "new")
    accuracies = {row["method"]: row["accuracy"] for row in rows}
    [listed] = json.loads(ppcv("runs", "--format", "json").out)
    assert {name: listed[name] for name in ("cot", "shortest")} == accuracies
    assert "shortest: " in words(ppcv("show", "new", "box-1"))
    with report("new", link="#q=box-1") as page:
        page.get_by_role("heading", name="shortest: its responses").wait_for()
        assert f"shortest{accuracies['shortest']:.1%}" in page.text_content("#accuracy")


def test_scored_options_show_the_probability_that_decided(server, folder, ppcv, report):
    row = {"id": "q", "question": "Which rock?", "choices": ["a pale granite", "basalt"]}
    write_questions(folder / "q.jsonl", [row | {"answer": "B"}])
    printed = words(ppcv("run", "q.jsonl", "--server", server.url, "--method", "likelihood"))
    [final] = Database("ppcv.duckdb").query("from final_answers").to_dicts()
    assert "vote" not in printed
    assert f"(confidence {final['confidence']:.1%})" in words(ppcv("show", "latest", "q"))
    with report("latest", link="#q=q") as page:
        assert page.text_content(".winner th").startswith(f"({final['final_answer']}) ")
        shares = [row[-1] for row in table(page, ".tally")]
        assert shares == [
            f"{share:.1%}" for share in (final["confidence"], 1 - final["confidence"])
        ]


def test_a_method_that_was_switched_off_is_no_rival(store, capsys, report):
    questions = [{"cot": "truncated", "likelihood": "correct", "finish_reason": "length"}] * 30
    add_run(store, "run", questions, main="likelihood", settings={"max_tokens": 1})
    print_summary(Run("run", "complete", None, store.path), {})
    printed = capsys.readouterr().out
    with report("run") as page:
        assert page.inner_text(".lead") == "30 of 30 questions were answered correctly."
        shown = page.inner_text("main")
    assert "100.0% (30/30)" in printed
    assert not re.search(r"against|[Pp]lain|helped|were cut off|Use --", printed + shown)


def test_a_reused_path_has_a_probability_per_token_like_any_response(store, report):
    add_run(store, "run", [{"samples": [True, False]}], main="random-token")
    change(
        store,
        "update store.responses set probability = 0.77, prefix_tokens = 33,"
        " generated_tokens = branch",
    )
    with report("run", link="#q=q0") as page:
        page.wait_for_selector(".ballots")
        assert [row[-1] for row in table(page, ".ballots")] == ["0.77", "0.77"]


def test_an_excluded_question_is_not_said_to_lack_a_gold(store, report):
    add_run(store, "run", [{}, {"gold": None, "is_excluded": True}], main="cot")
    with report("run") as page:
        lead = page.inner_text(".lead")
        assert "excludes 1 question" in lead and "no gold" not in lead


def test_a_judged_answer_shows_what_the_grader_said(database, ppcv, report):
    change(database, "update store.responses set judgement = 'It miscounts ' || question_id")
    assert "The grader said: It miscounts box-2" in words(ppcv("show", "cot", "box-2"))
    with report("cot", link="#q=box-2") as page:
        assert page.text_content(".step:has-text('grader said') .text") == "It miscounts box-2"


def test_tokens_that_were_not_counted_are_unknown(database, capsys, report):
    uncounted = "set generated_tokens = null, prompt_tokens = null"
    change(database, *(f"update store.{name} {uncounted}" for name in ("calls", "verdicts")))
    [run] = rows_of(database, "runs", "full")
    print_summary(Run(run["run_id"], "complete", None, database.path), {})
    assert re.search(r"\nppcv .* unknown\n(?s:.*)\nsolve .* unknown ", capsys.readouterr().out)
    with report("full") as page:
        assert {
            row[4] for name in ("#tokens .detail > .scroll", "#stages") for row in table(page, name)
        } == {"unknown"}
        assert "tokens per question" not in page.inner_text(".tiles")


def test_an_imported_run_has_no_tokens_golds_or_settings_and_is_reported(store, capsys, report):
    code = "def add(a, b):\n" + "    pass\n" * 40
    asked = {n: LoggedQuestion(n, Wording(n), None, {}, Wording(n), Wording(n)) for n in "ab"}
    samples = [
        Sample(asked[name], code, code, Score("tests", score), finish_reason="length")
        for name, score in [("a", 1), ("a", 0), ("b", 1), ("b", 1)]
    ]
    log = Log(LogFile(store.path, "inspect_ai", "task", "m", None), "tests", samples)
    print_summary(import_logs(store, LogGroup("inspect_ai", "m", [log], []), tag="t", meta={}), {})
    printed = capsys.readouterr().out
    assert re.search(r"\ncot +75.0% +\d.* unknown\n", printed) and printed.count("pass") < 30
    with report("t", viewport=PHONE) as page:
        assert page.inner_text(".lead") == "The mean score on 2 questions is 75.0%."
        assert not re.search("max.tokens", printed + page.text_content("main"))
        open_question(page, "a")
        assert len(table(page, ".ballots")) == 2 and fits_the_screen(page)


def test_all_wordings_shows_each_wording_and_the_robustness(server, folder, report):
    from ppcv.flows import evaluate

    run = evaluate(
        write_questions(folder / "q.jsonl", 3), server=server.url, method="all-wordings", tag="all"
    )
    responses = of_question(Database(run.db), "responses", "all", "box-1")
    own = sorted(
        (row["variant"], row["is_correct"]) for row in responses if row["method"] == "all-wordings"
    )
    with report("all", link="#q=box-1") as page:
        page.wait_for_selector(".ballots")
        rows = table(page, ".ballots")
        assert [row[1] for row in rows] == ["Original", *(f"Paraphrase {n}" for n, _ in own[1:])]
        assert [row[2].endswith("correct") for row in rows] == [is_right for _, is_right in own]
        assert "each wording of 3 questions" in page.text_content("#robustness")


def test_a_question_that_a_scorer_rejected_or_failed_on_says_why(server, folder, report):
    from ppcv.flows import evaluate

    (folder / "mine.py").write_text(
        "def score(row, response):\n    return 1 / row['divisor'] > 1\n"
    )
    rows = [{"id": f"q{n}", "question": f"Write poem {n}.", "divisor": n} for n in range(2)]
    evaluate(write_questions(folder / "q.jsonl", rows), server=server.url, scorer="mine.py:score")
    with report("latest") as page:
        open_question(page, "q0")
        assert "ZeroDivisionError" in page.inner_text(".verdict")
        open_question(page, "q1")
        assert "The scorer mine.py:score did not accept" in page.inner_text(".verdict")
