"""The grader against public question sets and published labels."""

import json
from itertools import combinations, groupby
from pathlib import Path

import pytest

from ppcv.core.datasets import load_responses
from tests.grading import TextGrader

DATA = Path(__file__).parents[4] / "shared" / "data"
GRADER = TextGrader()

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public data is not in ../shared")


def rows(name):
    text = (DATA / name).read_text(encoding="utf-8")
    return json.loads(text if name.endswith(".json") else f"[{','.join(text.splitlines())}]")


def grade(response, gold, **options):
    return GRADER.grade(response, gold, kind="math", **options).is_correct


def arc_questions():
    for row in rows("arc_challenge_flat.json"):
        lines = [line for line in row["input"].splitlines() if line[:1] + line[2:3] == "()"]
        yield row["target"], [line[1] for line in lines], [line[4:] for line in lines]
    for row in rows("arc_challenge_nested.jsonl"):
        options = row["question"]["choices"]
        yield row["answerKey"], *([option[key] for option in options] for key in ("label", "text"))


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("gsm8k_test.jsonl", "answer"),
        ("SVAMP.json", "Answer"),
        ("gsmhardv2.jsonl", "target"),
        ("math500_test.jsonl", "answer"),
    ],
)
def test_each_gold_is_correct_in_a_box(name, column):
    golds = [str(row[column]).split("#### ")[-1] for row in rows(name)]
    assert [gold for gold in golds if not grade(rf"\boxed{{{gold}}}", gold)] == []


def test_each_arc_gold_is_correct_in_a_box_and_by_its_text():
    missed = [
        response
        for gold, labels, choices in arc_questions()
        for response in (rf"\boxed{{{gold}}}", f"The answer is {choices[labels.index(gold)]}")
        if not grade(response, gold, choices=choices, labels=labels)
    ]
    assert missed == []


def test_math500_solutions_reach_their_answers():
    problems = rows("math500_test.jsonl")
    missed = [
        row["answer"]
        for row in problems
        if not grade(row["solution"], row["answer"], question=row["problem"])
    ]
    assert missed == []


def test_verdicts_agree_with_published_gsm8k_labels():
    verdicts = [
        grade(output["solution"], row["ground_truth"].split("A: ")[-1], question=row["question"])
        == output["is_correct"]
        for row in rows("gsm8k_model_solutions.jsonl")
        for output in row.values()
        if isinstance(output, dict)
    ]
    assert verdicts == [True] * 2400


def test_short_answers_agree_with_peoples_labels():
    labels = [row["label"] for row in rows("evouna_nq.jsonl")]
    verdicts = [
        GRADER.grade(row["response"], row["gold"], kind="text", question=row["question"]).is_correct
        for row in load_responses(DATA / "evouna_nq.jsonl").questions.iter_rows(named=True)
    ]
    pairs = list(zip(verdicts, labels, strict=True))
    assert sum(ours == theirs for ours, theirs in pairs) >= 0.84 * len(pairs)
    assert pairs.count((True, False)) <= 20


def test_right_short_answers_agree_with_each_other_and_seldom_with_wrong_ones():
    agreements = {1: [], 2: []}
    for question, own in groupby(rows("evouna_nq.jsonl"), lambda row: row["question"]):
        asked = {"kind": "text", "question": question}
        votes = [(GRADER.grade(r["response"], r["gold"], **asked).answer, r["label"]) for r in own]
        for (one, is_right), (other, is_other_right) in combinations(votes, 2):
            if right := is_right + is_other_right:
                agreements[right].append(GRADER.are_equal(one, other, **asked))
    assert sum(agreements[2]) > 0.39 * len(agreements[2])
    assert sum(agreements[1]) < 0.05 * len(agreements[1])


def test_prose_without_a_stated_answer():
    solutions = [row["answer"].split("####") for row in rows("gsm8k_test.jsonl")]
    assert sum(grade(*solution) for solution in solutions) >= 1310
