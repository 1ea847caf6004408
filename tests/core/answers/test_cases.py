"""Each row of cases.jsonl stands for a kind of fault reported against other harnesses."""

import json
from pathlib import Path

import pytest

from ppcv.core.answers import Grader

LINES = Path(__file__).with_name("cases.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("case", [*map(json.loads, LINES)], ids=lambda case: case["id"])
def test_case_gets_its_verdict(case):
    grader, choices = Grader(), case.get("choices", ())
    found = grader.extract(case["response"], choices=choices)
    verdict = grader.is_correct(found and found.answer, case["gold"], choices=choices)
    assert verdict is case["correct"], (case["kind"], found)
