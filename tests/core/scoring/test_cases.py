"""Each row of cases.jsonl stands for a kind of fault that a grader has been seen to have."""

import json
from pathlib import Path

import pytest

from tests.core.datasets.writers import save

CASES = Path(__file__).with_name("cases.jsonl")
ROWS = [json.loads(line) for line in CASES.read_text(encoding="utf-8").splitlines()]
# One gold with several options makes the whole set ask for several.
SINGLE = [row for row in ROWS if not (row.get("choices") and ", " in row["gold"])]


def verdicts(ppcv, path, *flags):
    graded = json.loads(ppcv("grade", path, *flags, "--format", "json").out)
    return {row["id"]: row["is_correct"] for row in graded}


@pytest.mark.parametrize("flags", [(), ("--kind", "math"), ("--kind", "text")], ids=str)
@pytest.mark.parametrize("rows", [ROWS, SINGLE], ids=["all", "one option"])
def test_each_case_gets_its_verdict_from_a_file(ppcv, folder, rows, flags):
    path = save(folder / "cases.jsonl", rows)
    assert verdicts(ppcv, path, *flags) == {row["id"]: row["correct"] for row in rows}


def test_yes_and_no_in_brackets_are_right(ppcv, folder):
    path = CASES.parents[1] / "datasets" / "layouts" / "yes-no-responses.jsonl"
    assert [*verdicts(ppcv, path).values()] == [True] * 6
