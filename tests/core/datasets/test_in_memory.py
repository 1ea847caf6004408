"""Questions from a frame, a list of dicts or a user's reader."""

import numpy as np
import polars as pl
import pytest

from ppcv.core.datasets import load_dataset, load_responses
from ppcv.core.model.errors import InputError

ROWS = [{"question": "a", "answer": 1.5, "level": 1}, {"question": "b", "answer": 2.0, "level": 2}]
READER = """
def read(row):
    return None if row["Frage"] == "skip" else {"question": row["Frage"], "answer": row["Soll"]}
def graded(row):
    return {"response": row["Frage"], "gold": row["Soll"]}
def fail(row):
    return row["nope"]
def text(row):
    return "a"
def nothing(row):
    pass
"""
GERMAN = [{"Frage": text, "Soll": 2.5} for text in ("a, b", "skip", "c")]


@pytest.fixture
def reader(write):
    return lambda name: f"{write('mine.py', READER)}:{name}"


@pytest.mark.parametrize("make", [list, pl.DataFrame])
def test_rows_read_as_their_file_does(load, make):
    dataset = load_dataset(make(ROWS))
    assert dataset.questions.equals(load("a.jsonl", ROWS).questions)
    assert dataset.revision == load_dataset(ROWS).revision != load_dataset(ROWS[:1]).revision


def test_tuples_and_numpys_values_are_plain_values():
    rows = [{"question": "q", "choices": ("x", "y"), "answer": np.int64(0)}]
    assert load_dataset(rows).questions["choices", "gold"].row(0) == (["x", "y"], "A")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ([], "no questions"),
        ([*ROWS, 7], "row 3: '7' is not a dict"),
        ([{"question": " "}], "row 1: the question is empty"),
        ({"question": ["a"]}, "a list of dicts"),
    ],
)
def test_other_sources_are_refused(source, words):
    with pytest.raises(InputError, match=words):
        load_dataset(source)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *[(f"a.{suffix}", GERMAN) for suffix in ("jsonl", "json", "csv", "parquet", "xlsx")],
        ("a.json", {"version": 1, "daten": GERMAN}),
        ("a.csv", "Frage;Soll\na, b;2,5\nskip;1\nc;2,5"),
    ],
)
def test_a_reader_maps_and_skips_the_rows_of_any_format(load, reader, name, content):
    dataset = load(name, content, reader=reader("read"))
    assert dataset.questions["question", "gold"].rows() == [("a, b", "2.5"), ("c", "2.5")]
    assert "the reader skipped 1 of 3 rows" in dataset.notes[0]


def test_a_reader_maps_a_file_of_responses(write, reader):
    questions = load_responses(write("a.csv", GERMAN), reader=reader("graded")).questions
    assert questions["response", "gold"].row(0) == ("a, b", "2.5")


@pytest.mark.parametrize(
    ("function", "words"),
    [
        ("fail", ["line 1: ", "KeyError: 'nope'", "the columns 'Frage', 'Soll'"]),
        ("text", ["line 1: 'a' is not a dict"]),
        ("nothing", ["returned None for every row"]),
    ],
)
def test_a_readers_fault_names_the_row(refusal, reader, function, words):
    message = refusal("a.jsonl", GERMAN, reader=reader(function))
    assert all(each in message for each in words), message
