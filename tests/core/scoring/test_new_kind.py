"""A kind of answer that is defined in this one file reaches run, grade, the gate and the report."""

import json
import re

import pytest

from ppcv.core.model.kind import KIND_NAMES
from ppcv.core.model.score import Score
from ppcv.core.scoring import Extraction
from ppcv.core.scoring.kinds import KINDS, Kind, register
from tests.conftest import write_questions
from tests.core.scoring.scripted import saying


class Colour(Kind):
    name = "colour"

    def template(self, prompts, question, *, is_scored=False):
        return "{question} Give its hex code."

    def find_answer(self, question, text, is_truncated):
        found = re.search("#[0-9a-f]{6}", text.lower())
        return found and Extraction(found[0], found.start())

    def score(self, submission, gold):
        found = submission.answer_as(self)
        same = sum(map(str.__eq__, found.answer[1:], gold[1:])) if found else 0
        return *super().score(submission, gold), Score("hex_digits", same / 6)


@pytest.fixture
def colour():
    register(Colour())
    yield
    del KINDS[Colour.name]
    KIND_NAMES.remove(Colour.name)


def test_it_is_in_run_grade_the_gate_and_the_report(ppcv, folder, ask, colour):
    rows = [{"question": f"What colour is flag {n}?", "answer": "#ff0000"} for n in range(12)]
    file = write_questions(folder / "q.jsonl", rows)
    for tag, said in (("old", "Red, #FF0000."), ("new", "Orange, #ff8800.")):
        with saying(lambda prompt, said=said: "its hex code" in prompt and said) as server:
            flags = ("--kind", "colour", "--method", "cot", "--tag", tag, "--fresh")
            assert ppcv("run", file, "--server", server.url, *flags).code == 0
    means = "select name, avg(value) from scores join runs using (run_id) where tag = 'new'"
    assert dict(ask(f"{means} group by name")) == {"correct": 0, "hex_digits": pytest.approx(2 / 3)}

    said = write_questions(folder / "r.jsonl", [{"response": "It is #FF0000", "gold": "#ff0000"}])
    assert json.loads(ppcv("grade", said, "--kind", "colour", "--format", "json").out) == [
        {"id": "1", "answer": "#ff0000", "is_correct": True, "score_hex_digits": 1}
    ]

    code, out, _ = ppcv("compare", "old", "new", "--gate")
    assert (code, "hex_digits" in out) == (3, True)

    assert ppcv("report", "new", "--out", "page.html").code == 0
    assert "hex_digits" in (folder / "page.html").read_text(encoding="utf-8")
