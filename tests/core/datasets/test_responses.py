import pytest

from ppcv.core.datasets import read_responses
from ppcv.core.model.errors import InputError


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
    assert read_responses(write(name, rows))[:, :5].rows() == [
        ("007", "So 5/8.\n\n#### 5/8 ", "5/8", None, None),
        ("007", "", "\\frac{1}{3^{41}}", None, None),
        ("3", "None", "B", ["wood", "iron"], ["A", "B"]),
        ("d", "", None, None, None),
    ]


def test_nested_responses_can_be_named(write):
    path = write("a.jsonl", [{"truth": "Add.\nA: 1,200", "run": {"solution": 18}}])
    frame = read_responses(path, columns={"response": "run.solution", "answer": "truth"})
    assert frame[:, :5].rows() == [("1", "18", "1200", None, None)]


def test_only_the_response_column_is_required(write):
    frame = read_responses(write("a.csv", "response\n5"))
    assert frame[:, :5].rows() == [("1", "5", None, None, None)]
    with pytest.raises(InputError, match="--column response=NAME"):
        read_responses(write("a.jsonl", [{"question": "q", "gold": "1"}]))
