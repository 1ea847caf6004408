"""Both sides are scored alike, or the gate refuses; and a pass rests on fresh responses."""

import re

import pytest

from ppcv.core.gate import compare
from tests.conftest import write_questions
from tests.nightly.stored import add_run
from tests.standins import ReplyingModel, StandIn, smol_tokenizer

SIZE = 20


def model(wrong=()):
    """It doubles the number that it is asked about, but for those in `wrong`."""

    def respond(prompt):
        number = int(found[1]) if (found := re.search(r"twice (\d+)", prompt)) else 0
        return f"The answer is {2 * number + (number in wrong)}."

    return StandIn(ReplyingModel(smol_tokenizer(), respond))


@pytest.fixture
def run(serverless, folder):
    from ppcv.flows import evaluate

    def evaluated(tag, server, *, bad_golds=(), **settings):
        rows = [
            {"question": f"What is twice {n}?", "answer": 2 * n + (n in bad_golds)}
            for n in range(SIZE)
        ]
        dataset = write_questions(folder / "q.jsonl", rows)
        settings = {"method": "cot", "fresh": True, "tag": tag} | settings
        return evaluate(dataset, server=server.url, **settings)

    return evaluated


def test_the_base_is_scored_by_corrected_golds(run):
    with model() as server:
        run("base", server, bad_golds=range(8))
        run("same", server)
    with model(wrong=range(8)) as server:
        run("worse", server)
    same, worse = compare("base", "same"), compare("base", "worse")
    assert (same.gate, same.flips.height, len(same.overlap["other_gold_ids"])) == ("pass", 0, 8)
    assert (worse.gate, worse.methods["broken"][0]) == ("regression", 8)


def test_another_scorer_hides_no_drop_and_makes_none(run, folder):
    (folder / "mine.py").write_text(
        "def lenient(row, response):\n    return True\n\n\n"
        "def strict(row, response):\n    return response.endswith(f\" {row['answer']}.\")\n"
    )
    with model() as server:
        run("base", server, scorer="mine.py:strict")
    with model(wrong=range(8)) as server:
        run("lenient", server, scorer="mine.py:lenient")
        run("strict", server, scorer="mine.py:strict")
    assert compare("lenient", "strict").flips.height == 0
    assert compare("base", "lenient").methods["base_accuracy"][0] == 1
    assert compare("base", "strict").gate == "regression"
    (folder / "mine.py").unlink()
    refused = compare("lenient", "strict")
    assert (refused.gate, "mine.py" in refused.verdicts[0].message) == ("incomparable", True)


@pytest.mark.parametrize("other", ["lm-eval exact_match,flexible-extract", None])
def test_logs_that_were_graded_differently_are_refused(database, ppcv, other):
    add_run(database, "a", [{"scored_by": "lm-eval exact_match,strict-match"}] * 20)
    add_run(database, "b", [{"scored_by": other, "cot": "wrong"}] * 20)
    code, out, _ = ppcv("compare", "a", "b", "--gate")
    assert (code, "strict-match" in out, "Broken (20)" in out) == (2, True, True)


def test_a_regraded_run_is_as_fresh_as_its_parent(run):
    from ppcv.flows import rerun

    with model() as server:
        for tag, is_fresh in (("base", True), ("new", True), ("cached", False)):
            run(tag, server, fresh=is_fresh)
        again = {tag: rerun(tag, stage="decide").run_id for tag in ("new", "cached")}
    assert compare("base", again["new"]).gate == "pass"
    for cached in ("cached", again["cached"]):
        assert compare("base", cached).decision.reason == "not asked"


def test_a_fresh_plain_response_does_not_vouch_for_cached_options(database):
    for run_id in "ab":
        add_run(database, run_id, [{"path": ["A"]}] * 3, main="likelihood")
    assert compare("a", "b").gate == "pass"
    with database.write() as connection:
        connection.execute(
            "insert into store.calls select * replace ('b' as run_id, 'likelihood' as stage,"
            " true as is_cached) from store.calls where run_id = 'a'"
        )
    assert compare("a", "b").decision.reason == "not asked"
