"""The kind tool: calls compared as values, and a whole run through a stand-in's tool parser."""

import json

import pytest

from ppcv.core.model.tool_calls import ToolCall, ToolReply
from tests.conftest import write_questions
from tests.core.scoring.scripted import replying
from tests.grading import TextGrader

SEAT = {"type": "object", "properties": {"seat": {"type": "integer"}}, "required": ["seat"]}
TOOLS = [
    {"type": "function", "function": {"name": "book", "parameters": SEAT}},
    {"type": "function", "function": {"name": "cancel"}},
]
BOOK_4 = [{"name": "book", "arguments": {"seat": 4}}]
SEAT_4, CANCEL = ("book", '{"seat": 4}'), ("cancel", "")


def grade(calls, gold, content="", tools=TOOLS, **options):
    text = ToolReply(content, tuple(ToolCall(*call) for call in calls)).as_text()
    asked = {"kind": "tool", "tools": json.dumps(tools)}
    return TextGrader().grade(text, json.dumps(gold), **asked, **options)


@pytest.mark.parametrize(
    ("calls", "gold", "correct", "valid"),
    [
        ([SEAT_4], BOOK_4, 1, 1),
        ([("book", '{ "seat":4.0 }')], BOOK_4, 1, 1),
        ([SEAT_4, CANCEL], [{"name": "cancel", "arguments": {}}, *BOOK_4], 1, 1),
        ([("book", '{"seat": 5}')], BOOK_4, 0, 1),
        ([("book", '{"seat": 4, "car": 1}')], BOOK_4, 0, 1),
        ([CANCEL, SEAT_4], BOOK_4, 0, 1),
        ([SEAT_4, SEAT_4], BOOK_4, 0, 1),
        ([SEAT_4], [], 0, 1),
        ([("book", '{"seat": "4"}')], BOOK_4, 0, 0),
        ([("book", '{"seat": true}')], [{"name": "book", "arguments": {"seat": 1}}], 0, 0),
        ([("book", "{}")], BOOK_4, 0, 0),
        ([("book", '{"seat": 4')], BOOK_4, 0, 0),
        ([("cancel", "[]")], BOOK_4, 0, 0),
        ([("Book", '{"seat": 4}')], BOOK_4, 0, 0),
    ],
)
def test_calls_are_compared_as_values_and_checked_apart(calls, gold, correct, valid):
    assert grade(calls, gold).scores == {"correct": correct, "valid": valid}


@pytest.mark.parametrize(
    ("content", "is_no_call"),
    [
        ("I cannot book that (sorry).", True),
        ("", False),
        ('<tool_call>{"name": "book", "arguments": {"seat": 4}}</tool_call>', False),
        ('{"name": "book", "parameters": {"seat": 4}}', False),
        ("[book(seat=4)]", False),
    ],
)
def test_only_words_are_no_call_and_text_is_never_a_call(content, is_no_call):
    assert grade([], [], content).is_correct is is_no_call
    assert grade([], BOOK_4, content).is_correct is False


def test_a_cut_reply_has_no_answer():
    assert grade([SEAT_4], BOOK_4, is_truncated=True).answer is None


def test_a_gold_may_accept_several_values_or_none():
    def wanting(*cities):
        unit = {"$any_of": ["C"], "$optional": True}
        return {"name": "f", "arguments": {"city": {"$any_of": list(cities)}, "unit": unit}}

    gold = [wanting("New York", "Oslo"), wanting("New York")]
    for second, is_correct in [
        ({"city": "Oslo", "unit": "c"}, True),
        ({"city": "Oslo", "unit": "F"}, False),
        ({"unit": "C"}, False),
    ]:
        calls = [("f", '{"city": "new york"}'), ("f", json.dumps(second))]
        assert grade(calls, gold).is_correct is is_correct


@pytest.mark.parametrize("schema", [{"type": "whole"}, {"$ref": "other.json"}])
def test_a_faulty_schema_is_the_question_s_error(schema):
    tools = [{"type": "function", "function": {"name": "book", "parameters": schema}}]
    assert "JSON Schema is faulty" in grade([SEAT_4], BOOK_4, tools=tools).error


@pytest.mark.parametrize(("has_parser", "first"), [(True, "correct"), (False, "unparsed")])
def test_a_run_tests_the_server_s_parser(ppcv, folder, verdicts, has_parser, first):
    call = f"<tool_call>{json.dumps(BOOK_4[0])}</tool_call>"
    rows = [
        {"id": "a", "question": "Book seat 4.", "answer": BOOK_4, "says": call},
        {"id": "b", "question": "Say hello.", "answer": [], "says": "Hello there."},
    ]
    file = write_questions(folder / "q.jsonl", [row | {"tools": TOOLS} for row in rows])
    with replying(rows, tool_parser=has_parser) as solver:
        code, _, err = ppcv("run", file, "--server", solver.url)
        refused = ppcv("run", file, "--server", solver.url, "--method", "ppcv")
    assert (code, verdicts()) == (0, [first, "correct"])
    assert ("did not parse" in " ".join(err.split())) is not has_parser
    assert (refused.code, "kind tool" in " ".join(refused.err.split())) == (2, True)
