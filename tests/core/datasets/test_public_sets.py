"""Public benchmark files, which are not part of this repository."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from ppcv.core.datasets import load_dataset

FOLDER = Path(__file__).parents[4] / "shared" / "data"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the public files are not in ../shared")

MATH_IN_PLAIN_FORM = {
    ".0000672": "0.0000672",
    ".35625": "0.35625",
    "58,500": "58500",
    "\\$18.90": "\\$18.9",
}
SETS = {
    "gsm8k_test.jsonl": (1319, lambda row: row["answer"].split("#### ")[1].replace(",", "")),
    "SVAMP.json": (1000, lambda row: f"{row['Answer'].normalize():f}"),
    "gsmhardv2.jsonl": (1319, lambda row: f"{Decimal(row['target']).normalize() + 0:f}"),
    "math500_test.jsonl": (500, lambda row: MATH_IN_PLAIN_FORM.get(row["answer"], row["answer"])),
    "arc_challenge_flat.json": (1172, lambda row: row["target"]),
    "arc_challenge_nested.jsonl": (100, lambda row: row["answerKey"]),
}


@pytest.mark.parametrize("name", SETS)
def test_a_set_loads_whole_with_its_golds(name):
    count, gold_of = SETS[name]
    text = (FOLDER / name).read_text(encoding="utf-8")
    if name.endswith(".jsonl"):
        text = "[" + ",".join(text.strip().split("\n")) + "]"
    questions = load_dataset(FOLDER / name).questions
    assert questions["question_id"].n_unique() == count
    assert questions["gold"].to_list() == [
        gold_of(r) for r in json.loads(text, parse_float=Decimal)
    ]
    assert questions["choices"].count() == (count if name.startswith("arc") else 0)


def test_inline_and_nested_arc_options_agree():
    columns = ("question", "choices", "labels", "gold")
    flat = load_dataset(FOLDER / "arc_challenge_flat.json").questions
    nested = load_dataset(FOLDER / "arc_challenge_nested.jsonl").questions
    assert nested.join(flat, on=columns, how="anti").is_empty()
