"""Tool sets in OpenAI's layout and BFCL's."""

import json
from pathlib import Path

import pytest

from ppcv.core.datasets import apply_corrections, load_dataset

SCHEMA = {"type": "object", "properties": {"seat": {"type": "integer"}}}
BOOK = {"type": "function", "function": {"name": "book", "parameters": SCHEMA}}
WAIT = {"type": "function", "function": {"name": "wait", "parameters": {"type": "object"}}}
CALL = {"name": "book", "arguments": {"seat": 4}}
SENT_CALL = {"id": "c", "type": "function", "function": CALL | {"arguments": '{"seat": 4}'}}


def parsed(dataset, column):
    return [text and json.loads(text) for text in dataset.questions[column]]


@pytest.mark.parametrize(
    ("gold", "calls"),
    [
        *[(gold, [CALL]) for gold in (CALL, [CALL], [SENT_CALL], {"tool_calls": [SENT_CALL]})],
        ({"name": "book", "parameters": {"seat": 4}}, [CALL]),
        ({"name": "book"}, [{"name": "book", "arguments": {}}]),
        *[(gold, []) for gold in ([], "no call", "None")],
        (None, None),
    ],
)
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_gold_is_a_list_of_calls(load, name, gold, calls):
    row = {"question": "Book (A) seat 4 (B) now", "tools": [BOOK], "answer": gold}
    if name == "a.csv":
        row = {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()}
    dataset = load(name, [row])
    assert (parsed(dataset, "tools"), parsed(dataset, "gold")) == ([[BOOK]], [calls])
    assert dataset.questions["question", "kind"].row(0) == (row["question"], "tool")


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_chats_reply_is_the_gold(load, name):
    ask = {"role": "user", "content": "Book seat 4.", "tool_calls": None}
    called = {"role": "assistant", "content": None, "tool_calls": [SENT_CALL]}
    result, said = ask | {"role": "tool"}, ask | {"role": "assistant"}
    rows = [
        {"messages": [ask, called, result, said], "tools": [BOOK]},
        {"messages": [ask, said], "tools": [WAIT]},
    ]
    dataset = load(name, rows)
    assert parsed(dataset, "gold") == [[CALL], []]
    assert parsed(dataset, "tools") == [[BOOK], [WAIT]]
    assert not any(each.endswith("-2") for each in dataset.questions["question_id"])


def test_bfcls_rows_are_sent_with_their_function():
    dataset = load_dataset(Path(__file__).with_name("layouts") / "tools-beside-question.jsonl")
    assert dataset.questions["question", "kind"].row(0) == ("Book seat 4 for me.", "tool")
    assert parsed(dataset, "tools")[0][0]["function"]["parameters"] == SCHEMA | {
        "required": ["seat"]
    }


def test_bfcls_golds_are_read_from_its_second_file(load, write, tmp_path):
    properties = {"type": {"type": "any"}, "size": {"type": "tuple", "items": {"type": "float"}}}
    function = [{"name": "a.paint", "parameters": {"type": "dict", "properties": properties}}]
    row = {"question": [[{"role": "user", "content": "Paint."}]], "function": function}
    truth = [{"a.paint": {"type": ["oil", ""], "size": [[{"w": [1.5]}]]}}]
    (tmp_path / "possible_answer").mkdir()
    write("possible_answer/a.jsonl", [{"id": "simple_0", "ground_truth": truth}])
    dataset = load("a.jsonl", [{"id": id_, **row} for id_ in ("simple_0", "irrelevance_0", "x")])
    arguments = {
        "type": {"$any_of": ["oil", ""], "$optional": True},
        "size": {"$any_of": [[{"w": {"$any_of": [1.5]}}]]},
    }
    assert parsed(dataset, "gold") == [[{"name": "a_paint", "arguments": arguments}], [], None]
    properties = {"type": {}, "size": {"type": "array", "items": {"type": "number"}}}
    assert parsed(dataset, "tools")[0][0]["function"] == {
        "name": "a_paint",
        "parameters": {"type": "object", "properties": properties},
    }


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"answer": {"name": "cancel"}}, "the row's tools are 'book'"),
        ({"answer": "book(seat=4)"}, "names no function"),
        ({"answer": {"name": "book", "seat": 4}}, "no object of arguments"),
        ({"tools": [{"name": "book", "parameters": {"seat": "int"}}]}, "not a JSON Schema"),
        ({"question": [[{"role": "user", "content": "a"}]] * 2}, "several turns"),
    ],
)
def test_a_row_that_cannot_be_scored_is_refused(refusal, fields, words):
    assert words in refusal("a.jsonl", [{"question": "q", "tools": [BOOK], **fields}])


def test_only_definitions_are_tools_and_only_in_a_tool_set(load, refusal):
    rows = [{"question": "q", "function": "f(x)", "tools": ["saw"], "answer": 1}]
    assert load("a.jsonl", rows).questions["kind", "tools"].row(0) == ("math", None)
    assert "--column tools=NAME" in refusal("a.jsonl", rows, kind="tool")
    dataset = load("a.jsonl", [{"question": "q", "tools": [BOOK]}], kind="open")
    assert dataset.questions["tools"].item() is None
    assert "are not sent" in dataset.notes[0]


def test_a_correction_may_be_no_call(load, write):
    questions = load("a.jsonl", [{"id": "a", "question": "q", "tools": [BOOK], "answer": CALL}])
    fixes = write("fixes.jsonl", [{"id": "a", "gold": []}])
    assert apply_corrections(questions.questions, fixes)[0]["gold"].item() == "[]"
