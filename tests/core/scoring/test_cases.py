"""Each row of cases.jsonl stands for a kind of fault that a grader has been seen to have."""

import json
from pathlib import Path

import pytest

from ppcv.core.scoring import Grader

LINES = Path(__file__).with_name("cases.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("kind", [None, "math", "text"])
@pytest.mark.parametrize("case", [*map(json.loads, LINES)], ids=lambda case: case["id"])
def test_case_gets_its_verdict_in_a_set_of_any_open_kind(case, kind):
    choices = case.get("choices", ())
    graded = Grader().grade(case["response"], case["gold"], kind=kind, choices=choices)
    assert graded.is_correct is case["correct"], (case["kind"], graded)
