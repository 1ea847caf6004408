"""Kinds, the scorer and the stage grade in whole runs, on scripted stand-in servers."""

import json
import re

import pytest

from ppcv.core.store.views import read_sql
from tests.conftest import write_questions
from tests.standins import ScriptedModel, StandIn, smol_tokenizer


def saying(reply_to):
    """A server whose model answers each prompt with this function's text."""
    tokenizer = smol_tokenizer()

    def next_tokens(prompt, response):
        rest = tokenizer.encode((reply_to(prompt) or "Hello.").removeprefix(response))
        return {rest[0]: 0.9} if rest else None

    return StandIn(ScriptedModel(tokenizer, next_tokens))


def replying(rows):
    return saying(lambda prompt: next((r["says"] for r in rows if r["question"] in prompt), None))


def rows_of(*pairs):
    return [
        {
            "id": f"q{n}",
            "question": f"What is behind door {'ABCDEFGH'[n]}?",
            "answer": gold,
            "says": says,
        }
        for n, (gold, says) in enumerate(pairs)
    ]


@pytest.fixture
def ask(ppcv):
    def run(query):
        outcome = ppcv("sql", query, "--format", "json")
        assert outcome.code == 0, outcome.err
        return [tuple(row.values()) for row in json.loads(outcome.out)]

    return run


@pytest.fixture
def verdicts(ask):
    latest = "(select arg_max(run_id, started_at) from runs)"
    query = (
        f"select verdict from method_answers where run_id = {latest} order by question_id, method"
    )
    return lambda: [verdict for (verdict,) in ask(query)]


def run_cot(ppcv, folder, rows, *flags):
    with replying(rows) as solver:
        file = write_questions(folder / "q.jsonl", rows)
        return ppcv("run", file, "--server", solver.url, "--method", "cot", *flags)


class Judge:
    """Passes a response that holds the reference, and can be told to mumble about one."""

    def __init__(self):
        self.mumbles_at = None

    def __call__(self, prompt):
        gold, response = (
            re.findall(rf"\n{name}: (\".*\")", prompt) for name in ("Reference", "Response")
        )
        if not gold or json.loads(gold[-1]) == self.mumbles_at:
            return "Hard to say."
        return "Correct" if json.loads(gold[-1]) in json.loads(response[-1]) else "Incorrect"


@pytest.fixture
def judge(folder):
    with saying(judging := Judge()) as server:
        (folder / "ppcv.toml").write_text(f'kind = "judged"\n[grader]\nserver = "{server.url}"\n')
        yield judging


JUDGED = rows_of(("a goat", "I see a goat."), ("a car", "A goat."), ("a hat", "Just a hat."))


def test_judgements_are_cached_and_can_be_repeated_without_the_solver(
    ppcv, folder, judge, ask, verdicts
):
    costs = "select requests, cache_hits from stage_costs join runs using (run_id)"
    costs += " where stage = 'grade' order by started_at"
    for _ in range(2):
        assert run_cot(ppcv, folder, JUDGED).code == 0
        assert verdicts() == ["correct", "wrong", "correct"]
    judge.mumbles_at = "a hat"
    assert ppcv("rerun", "latest", "--stage", "decide").code == 0
    assert verdicts() == ["correct", "wrong", "correct"]
    assert ppcv("rerun", "latest", "--stage", "grade").code != 0
    assert verdicts() == ["correct", "wrong", "error"]
    assert "Hard to say" in ask("select max(error) from questions")[0][0]
    judge.mumbles_at = None
    assert ppcv("rerun", "latest", "--stage", "grade").code == 0
    assert verdicts() == ["correct", "wrong", "correct"]
    assert ask(costs) == [(3, 0), (0, 3), (0, 3), (3, 0), (3, 0)]
    assert len(ask("select distinct grader_version from runs")) == 1


def test_a_judgement_does_not_outlive_its_gold(ppcv, folder, judge, verdicts):
    run_cot(ppcv, folder, JUDGED)
    (folder / "fix.csv").write_text("id,gold\nq1,goat\n")
    ppcv("rerun", "latest", "--stage", "decide", "--corrections", "fix.csv")
    assert verdicts() == ["correct", "error", "correct"]
    assert ppcv("rerun", "latest", "--stage", "grade").code == 0
    assert verdicts() == ["correct"] * 3


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--method", "ppcv"], "ppcv cannot be used with the kind judged"),
        (["--baseline", "self-consistency"], "whether two answers agree"),
        (["--config", "bare.toml"], "needs a model to grade with"),
    ],
)
def test_what_a_judged_set_cannot_do_is_refused(ppcv, folder, judge, flags, cause):
    (folder / "bare.toml").write_text('kind = "judged"\n[grader]\nrubric = "Be fair."\n')
    outcome = run_cot(ppcv, folder, JUDGED, *flags)
    assert (outcome.code, cause in " ".join(outcome.err.split())) == (2, True)


def test_a_scorer_sees_the_row_and_needs_no_gold_or_answer(ppcv, folder, verdicts):
    (folder / "mine.py").write_text("def fits(row, response): return len(response) <= row['most']")
    rows = [
        {"id": f"q{n}", "question": f"Write slogan {n}.", "most": most, "says": "```"}
        for n, most in enumerate((3, 2))
    ]
    assert run_cot(ppcv, folder, rows, "--scorer", "mine.py:fits", "--kind", "json").code == 0
    assert verdicts() == ["correct", "wrong"]


@pytest.mark.parametrize(
    ("gold", "answers", "winner"),
    [
        ("Denver", ["St. Paul", "St. Louis", "Denver", "St. Cloud", "denver"], "Denver"),
        ("5 g", ["5 mg", "5 kg", "7 g", "7 grams", "5 g"], "7"),
        ("5 g", ["5 mg", "5 g", "5 grams", "7 g", "5 kg"], "5 g"),
    ],
)
def test_a_vote_merges_only_what_is_the_same(ppcv, folder, ask, gold, answers, winner):
    wordings = [f"Tell me, {name}: what is it?" for name in ("Al", "Bo", "Cy", "Di", "Ed")]
    rows = [
        {"question": w, "says": f"The answer is {a}."}
        for w, a in zip(wordings, answers, strict=True)
    ]
    file = write_questions(
        folder / "q.jsonl", [{"question": wordings[0], "answer": gold, "paraphrases": wordings[1:]}]
    )
    with replying(rows) as solver:
        assert ppcv("run", file, "--server", solver.url, "--method", "paraphrase-vote").code == 0
    query = "select answer, is_correct from method_answers where method = 'paraphrase-vote'"
    assert ask(query) == [(winner, winner == gold)]


def test_f1_and_the_confusion_matrix(ppcv, folder, ask):
    golds = ["spam"] * 4 + ["ham"] * 2
    says = ["Spam.", "spam", "ham", "Who knows?", "Ham", "spam"]
    run_cot(ppcv, folder, rows_of(*zip(golds, says, strict=True)))
    assert ask(read_sql("queries/confusion_matrix.sql")) == [
        ("cot", "ham", "ham", 1, 0.5),
        ("cot", "ham", "spam", 1, 0.5),
        ("cot", "spam", "ham", 1, 0.25),
        ("cot", "spam", "spam", 2, 0.5),
        ("cot", "spam", None, 1, 0.25),
    ]
    assert [row[1:] for row in ask(read_sql("queries/f1_by_label.sql"))] == [
        ("ham", 2, 1 / 2, 1 / 2, 1 / 2),
        ("spam", 4, pytest.approx(2 / 3), 1 / 2, pytest.approx(4 / 7)),
        ("(macro average)", 6, pytest.approx(7 / 12), 1 / 2, pytest.approx(15 / 28)),
    ]


def grade_file(ppcv, folder, rows, *flags):
    outcome = ppcv("grade", write_questions(folder / "r.jsonl", rows), "--format", "json", *flags)
    return outcome.code, [(row["answer"], row["is_correct"]) for row in json.loads(outcome.out)]


def test_the_command_compares_each_row_by_its_gold_s_form(ppcv, folder):
    rows = [
        {"response": "The answer is 5 mg.", "gold": "5 g"},
        {"response": "The answer is St. Albans.", "gold": "St. Albans"},
        {"response": '{"b": 2, "a": 1}', "gold": {"a": 1, "b": 2}},
        {"response": "The answer is C and A.", "gold": ["A", "C"], "choices": ["x", "y", "z"]},
        {"response": "The answer is 4.", "gold": None},
    ]
    graded = [
        ("5 mg", False),
        ("St. Albans", True),
        ('{"b": 2, "a": 1}', True),
        ("A, C", True),
        ("4", None),
    ]
    assert grade_file(ppcv, folder, rows) == (0, graded)


def test_the_command_asks_the_grader_and_fails_on_an_unreadable_reply(ppcv, folder, judge):
    judge.mumbles_at = "a hat"
    rows = [{"question": r["question"], "gold": r["answer"], "response": r["says"]} for r in JUDGED]
    code, graded = grade_file(ppcv, folder, rows)
    assert (code, [is_correct for _, is_correct in graded]) == (1, [True, False, None])
