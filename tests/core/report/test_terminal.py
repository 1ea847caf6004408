"""What `ppcv run`, `ppcv show` and `ppcv runs` print of a method."""

import json

from ppcv.core.store import Database
from tests.conftest import write_questions
from tests.core.report.reading import of_question
from tests.stored_runs import rows_of
from tests.tasks import shortest


def words(outcome):
    assert outcome.code == 0, outcome.err
    return " ".join(outcome.out.split())


def test_a_plain_run_speaks_of_no_check_and_no_other_method(server, folder, ppcv):
    write_questions(folder / "q.jsonl", 2)
    printed = words(ppcv("run", "q.jsonl", "--server", server.url, "--method", "cot"))
    assert "question answer gold verdict" in printed
    printed += words(ppcv("show", "latest", "box-1"))
    for word in ("unverified", "(before)", "consistency", "Initial", "against"):
        assert word not in printed


def test_show_prints_each_vote_with_its_tally_and_weights(weighted, ppcv):
    [final] = of_question(weighted, "final_answers", "vote", "box-1")
    printed = words(ppcv("show", "vote", "box-1"))
    tally = f"{final['final_answer']} has {final['confidence']:.1%}"
    assert f"weighted-vote: {final['final_answer']} Tally: {tally}" in printed
    assert f"(voted, share {final['confidence']:.1%})" in printed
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
