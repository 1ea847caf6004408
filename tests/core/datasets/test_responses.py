from pathlib import Path

import pytest

from ppcv.core.datasets import load_responses
from ppcv.core.model.errors import InputError


def shown(path, **options):
    questions = load_responses(path, **options).questions
    return questions["question_id", "response", "gold", "choices", "labels"]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "a.parquet", "a.xlsx"])
def test_responses_and_golds_arrive_intact(write, name):
    cells = [
        ("007", "So 5/8.\n\n#### 5/8 ", "5/8", None),
        ("007", "", "\\frac{1}{3^{41}}", None),
        (None, "None", "iron", "wood|iron"),
        ("d", None, None, None),
    ]
    names = ("id", "response", "gold", "choices")
    rows = [{**dict(zip(names, row, strict=True)), "answer": "other"} for row in cells]
    assert shown(write(name, rows)).rows() == [
        ("007", "So 5/8.\n\n#### 5/8 ", "5/8", None, None),
        ("007", "", "\\frac{1}{3^{41}}", None, None),
        ("3", "None", "B", ["wood", "iron"], ["A", "B"]),
        ("d", "", None, None, None),
    ]


def test_the_kind_and_labels_are_those_of_a_run(load):
    graded = load_responses(Path(__file__).with_name("layouts") / "yes-no-responses.jsonl")
    golds = graded.questions["gold"]
    asked = load("a.jsonl", [{"question": f"q{n}", "answer": g} for n, g in enumerate(golds)])
    assert graded.kind_line == asked.kind_line
    assert graded.questions["kind", "labels"].rows() == [("choice", ["no", "yes"])] * 6


def test_nested_responses_can_be_named(write):
    path = write("a.jsonl", [{"truth": "Add.\nA: 1,200", "run": {"solution": 18}}])
    frame = shown(path, columns={"response": "run.solution", "answer": "truth"})
    assert frame.rows() == [("1", "18", "1200", None, None)]


def test_only_the_response_column_is_required(write):
    frame = shown(write("a.csv", "response\n5"))
    assert frame.rows() == [("1", "5", None, None, None)]
    with pytest.raises(InputError, match="--column response=NAME"):
        shown(write("a.jsonl", [{"question": "q", "gold": "1"}]))
