"""Invented rows in the layouts of public question sets."""

import csv
import json
from pathlib import Path

import pytest

from ppcv.core.datasets import load_dataset
from ppcv.core.model.errors import InputError
from tests.grading import TextGrader

FOLDER = Path(__file__).with_name("layouts")
GRADER = TextGrader()

RIGHT_ANSWERS = {
    "unit-in-brackets.jsonl": ["7", "2.5", "12"],
    "label-touching-symbol.jsonl": ["$30", "-3", "7"],
    "options-text-with-bars.jsonl": ["7", "$|x|$", "3"],
    "yes-no-with-reason.json": ["Yes", "No", "Yes"],
    "target-scores.json": ["Tuesday", "pear", "a horse"],
    "no-header.tsv": ["12", "9", "35"],
    "no-header-choices.csv": ["silver", "7", "pear"],
    "chat-input.jsonl": ["7", "yes", "9"],
    "one-form-feed.json": ["7", "9", "35"],
    "eleven-options.json": ["dog", "bee", "koi"],
    "dollar-lost.jsonl": ["$4k$", "$-7k$", "$k+1$"],
    "promptfoo-expected.csv": ["7", "9", "35"],
    "contract-beside-question.tsv": ["yes", "No", "no"],
    "passages-in-a-list.jsonl": ["Yes", "no", "yes"],
    "instruction-and-input.jsonl": ["24", "15", "23"],
    "aliases-column.jsonl": ["Wolfram", "Peking", "Corn"],
    "numbered-conditions.jsonl": ["3", "17", "42"],
    "numbered-conditions-large-gold.jsonl": ["25", "17", "42"],
    "numeric-aliases.jsonl": ["4", "Brandt", "1962"],
    "reward-model.jsonl": ["13", "27", "25"],
    "questions-under-passages.json": ["Lena Voss", "four", "green"],
    "aliases-in-a-nested-list.jsonl": ["Ilse Varga", "3 May 1911", "Arle"],
    "repeated-questions.jsonl": ["3", "5", "7"] * 8,
}


def is_right(answer, row):
    options = {"choices": row["choices"] or (), "labels": row["labels"] or ()}
    response = f"The answer is {answer}."
    return GRADER.grade(response, row["gold"], kind=row["kind"], **options).is_correct


def column(name, ours):
    return load_dataset(FOLDER / name).questions[ours].to_list()


@pytest.mark.parametrize("name", RIGHT_ANSWERS)
def test_right_answers_are_right_and_others_wrong(name):
    rows = load_dataset(FOLDER / name).questions.rows(named=True)
    for answer, row in zip(RIGHT_ANSWERS[name], rows, strict=True):
        assert is_right(answer, row)
        others = [label for label in row["labels"] or ["41"] if label != row["gold"]]
        assert not any(is_right(f"({other})", row) for other in others)


def test_an_assertion_of_containing_accepts_a_longer_response():
    gold = column("contains-assertion.csv", "gold")[0]
    assert GRADER.grade("Buonasera a tutti", gold, kind="text").is_correct


def test_the_parts_of_each_layout():
    assert column("label-touching-symbol.jsonl", "choices")[:2] == [
        ["$15", "$30", "$45"],
        ["-3", "3", "7"],
    ]
    assert column("options-text-with-bars.jsonl", "choices")[1] == ["$|x|$", "$x$", "$-x$", "$x^3$"]
    assert column("target-scores.json", "gold") == ["A", "B", "B"]
    assert column("writing-instructions.jsonl", "kind") == ["open"] * 3
    assert len(column("many-labels.csv", "labels")[0]) == 21
    assert column("chat-input.jsonl", "question")[0] == "What is 3 + 4?"
    assert column("dollar-lost.jsonl", "gold") == ["$4 k$", "$-7 k$", "$k+1$"]
    assert column("one-form-feed.json", "question")[1] == r"What is \frac{1}{2} of 18?"
    assert "line 6: there is a control" in load_dataset(FOLDER / "one-form-feed.json").notes[0]


def test_the_layouts_that_are_refused_say_why():
    with pytest.raises(InputError, match="among 'video-id', 'startphrase'"):
        load_dataset(FOLDER / "index-column-header.csv")
    with pytest.raises(InputError, match=r"line 3: the gold '4\.210\.377'") as caught:
        load_dataset(FOLDER / "one-dotted-number.csv")
    assert "comma" not in str(caught.value)
    skipped = load_dataset(FOLDER / "one-dotted-number.csv", skip_bad_rows=True)
    assert skipped.questions["gold"].to_list() == ["Tarn", "7"]


@pytest.mark.parametrize(
    "text",
    [
        "Which number meets these conditions?\n1. even\n2. above 3\n3. below 5",
        "Add up:\n1. 1\n2. 2",
        "What is the sum of these?\n1) 1\n2) 2\n3) 0",
        "What is n?\n1) n is even\n2) n is above 3\n3) n is below 5",
        "What is the least n?\n(a) n > 2\n(b) n < 9\n(c) 3n = 9",
        "Who sits in the middle?\n1. Al sits left of Bo.\n2. Cy sits right of Bo.\n3. Bo sits.",
    ],
)
def test_conditions_are_no_options_even_where_every_row_has_them(load, text):
    questions = load("a.jsonl", [{"question": text, "answer": 3}]).questions
    assert questions["question", "gold", "choices"].row(0) == (text, "3", None)


def test_a_numbered_list_is_options_only_among_other_options(load):
    def choices(*others):
        texts = ["What falls?\n1) Rain falls.\n2) Smoke falls.\n3) Steam falls.", *others]
        return load("a.jsonl", [{"question": text} for text in texts]).questions["choices"][0]

    assert len(choices("Which? (A) x (B) y", "And? (A) x (B) y")) == 3
    assert choices("What is 2 + 2?", "And 3 + 3?") is None


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("2 \times \beta \to \right)", r"2 \times \beta \to \right)"),
        ("wh\x08at\x0cnow", "what now"),
    ],
)
def test_a_control_character_is_mended_and_noted(load, written, read):
    dataset = load("a.jsonl", [{"question": "q", "choices": [written, "x"], "answer": "A"}])
    assert dataset.questions["choices"][0][0] == read
    assert "line 1: there is a control character" in dataset.notes[0]


@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        (["A.5", "B.-7"], ["5", "-7"]),
        (["(a)(x+1)", "(b)√2"], ["(x+1)", "√2"]),
        (["A)A)5", "B)B)6"], ["5", "6"]),
        (["A) see B) too", "B) two\nlines"], ["see B) too", "two\nlines"]),
        ("a ) 38 , b ) - 27.5 , c ) none", ["38", "- 27.5", "none"]),
        ("A)$5 B)-3 C)(1, 2)", ["$5", "-3", "(1, 2)"]),
        ("A) |x| B) |y| C) 3", ["|x|", "|y|", "3"]),
        ("A. x; y\nB. one\ntwo\nC. z", ["x; y", "one\ntwo", "z"]),
        ("$|x|$; $P(a | b)$", ["$|x|$", "$P(a | b)$"]),
        ("$5|$6", ["$5", "$6"]),
        ("A. Smith | B. Jones | Nobody", ["A. Smith", "B. Jones", "Nobody"]),
    ],
)
def test_labels_and_separators_are_told_from_the_options(load, cell, texts):
    assert load("a.jsonl", [{"question": "q", "options": cell}]).questions.row(0)[3] == texts


@pytest.mark.parametrize(
    "fields",
    [
        {"Correct Answer": "1,2", "Incorrect Answer 1": "B", "Incorrect Answer 2": "3"},
        {"correct_answer": "1,2", "distractor1": "B", "distractor2": "3", "distractor3": "3"},
        {"correct_answer": "1,2", "incorrect_answers": ["B", "3"]},
        {"Best Answer": "1,2", "Incorrect Answers": "B; 3"},
        {"mc1_targets": {"choices": ["1,2", "B", "3"], "labels": [1, 0, 0]}},
        {"target_scores": '{"B": 0, "1,2": 1.0, "3": 0.5}'},
    ],
)
def test_options_that_are_marked_right_or_wrong(load, fields):
    row = load("a.jsonl", [{"question": "q", **fields}]).questions.row(0, named=True)
    assert sorted(row["choices"]) == ["1,2", "3", "B"]
    assert row["choices"][row["labels"].index(row["gold"])] == "1,2"


def test_the_order_of_options_does_not_tell_which_is_right(load):
    def questions(right, *wrong):
        rows = [{"question": f"q{n}", "answer": right, "distractors": wrong} for n in range(40)]
        return load("a.jsonl", rows).questions

    first, second = questions(*"wxyz"), questions(*"zywx")
    assert first["question_id", "choices"].equals(second["question_id", "choices"])
    assert set(first["gold"]) == set("ABCD")


@pytest.mark.parametrize(
    ("fields", "right", "wrong"),
    [
        ({"ideal": ["7", "7.5"]}, ["7", "7.5"], "8"),
        ({"answer": ["Paris", "Lutetia"]}, ["paris", "Lutetia"], "Rome"),
        ({"__expected": "contains-any:red, blue"}, ["red", "blue"], "green"),
        ({"target_scores": {"x": 1, "y": 0, "z": 1}}, ["(A)", "(C)"], "(B)"),
        ({"answer": [4, 2]}, ["[4, 2]", "4, 2", "[4.0,2]"], "[2, 4]"),
        ({"answer": True}, ["True", "yes"], "no"),
    ],
)
def test_golds_that_accept_several_answers(load, fields, right, wrong):
    row = load("a.jsonl", [{"question": "q", **fields}]).questions.row(0, named=True)
    assert all(is_right(answer, row) for answer in right)
    assert not is_right(wrong, row)


@pytest.mark.parametrize(
    "cell", ["llm-rubric: is kind", "is-json", "not-equals:7", "similar(0.8):x", "file://a.js"]
)
def test_an_assertion_that_is_no_answer_is_refused(refusal, cell):
    assert "is an assertion" in refusal("a.csv", f"question,__expected\nq,{cell}")


@pytest.mark.parametrize(
    "chat",
    [
        [{"role": "system", "content": "Why?"}],
        [{"from": "human", "value": "Why?"}, {"from": "gpt", "value": "So."}],
        [
            {"role": "user", "content": t}
            for t in ("An example", [{"type": "text", "text": "Why?"}])
        ],
        '[{"role": "user", "content": "Why?"}]',
    ],
)
def test_a_chats_last_request_is_the_question(load, chat):
    assert load("a.jsonl", [{"messages": chat}]).questions["question"].item() == "Why?"


@pytest.mark.parametrize(
    ("name", "content", "columns", "golds"),
    [
        ("a.csv", "2+2,text,input,3,4,D\nNext,a,b,c,d,a", {}, ["D", "A"]),
        ("a.tsv", "Un, deux, trois: combien ?\t3\nEt un, deux, six ?\t9", {}, ["3", "9"]),
        ("a.csv", "Is ice cold?,yes,\nIs fire cold?,no,", {}, ["yes", "no"]),
        ("a.txt", "Is ice cold?\tyes\nIs fire cold?\tno", {}, ["yes", "no"]),
        ("a.csv", "7,x,Why?\n8,y,How?", {"question": "column_3", "answer": "column_1"}, ["7", "8"]),
    ],
)
def test_a_table_without_a_header(load, name, content, columns, golds):
    dataset = load(name, content, columns=columns)
    assert dataset.questions["gold"].to_list() == golds
    assert "there is no header" in dataset.notes[0]


def test_an_unknown_header_is_not_taken_for_a_question(refusal):
    content = "What did the customer ask us?,Reply\nWhat is 1 + 1?,2\nWhat is 2 + 2?,4"
    assert "no question column" in refusal("a.csv", content)


def test_an_id_is_not_taken_for_a_question(refusal):
    assert "column_1" in refusal("a.csv", "q1,Which is red?,sky,blood,B\nq2,And blue?,sky,ash,A")


SOUND = '{"id": "a", "question": "a", "answer": 1}\n'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "question,answer\nb,2,3\na,1"),
        ("a.csv", "question,answer\nb,#REF!\na,1"),
        ("a.jsonl", SOUND + '{"question": "\\sqrt"}\n'),
        ("a.jsonl", SOUND + "7"),
        ("a.jsonl", SOUND + '{"question": ""}'),
        ("a.jsonl", SOUND + '{"id": "a", "question": "b"}'),
        ("a.jsonl", SOUND + '{"question": "b", "choices": ["x"]}'),
        ("a.jsonl", SOUND + '{"question": "b", "choices": ["x", "y"], "answer": "z"}'),
        ("a.jsonl", SOUND + '{"question": "b", "choices": ["x", "y"], "answer": ["C", "D"]}'),
    ],
)
def test_a_row_at_fault_is_refused_or_skipped_by_name(load, refusal, name, content):
    message = refusal(name, content)
    assert "line 2: " in message
    assert "1 of 2 rows at fault, pass --skip-bad-rows" in message
    dataset = load(name, content, skip_bad_rows=True)
    assert dataset.questions["question", "gold"].rows() == [("a", "1")]
    assert dataset.notes[1].startswith("Skipped 1 of 2 rows")
    assert dataset.notes[1].endswith("line 2.")


def test_skipping_keeps_options_and_never_leaves_nothing(refusal):
    with pytest.raises(InputError, match=r"record 2.*label\. To run without"):
        load_dataset(FOLDER / "one-bad-gold.json")
    questions = load_dataset(FOLDER / "one-bad-gold.json", skip_bad_rows=True).questions
    assert questions["gold", "choices"].rows() == [("B", ["cat", "dog"]), ("A", ["cat", "dog"])]
    assert "All 2 rows are at fault" in refusal(
        "a.jsonl", [{"question": ""}] * 2, skip_bad_rows=True
    )


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([{"answer": "09/03/1954"}], "09/03/1954"),
        ([{"answer": 1, "passage": "P."}, {"answer": 2}], "1 of 2 questions are asked with no"),
        ([{"answer": None}, {"answer": ""}], "the column 'answer' is empty"),
        ([{"answer": "A"}, {"answer": "C"}], "no options were found"),
        ([{"choices": ["x", "y"], "answer": "A"}] * 20, "the right option is always A"),
    ],
)
def test_golds_that_would_mislead_are_noted(load, rows, words):
    rows = [{"question": f"q{n}", **row} for n, row in enumerate(rows)]
    (note,) = (note for note in load("a.jsonl", rows).notes if "is sent as" not in note)
    assert words in note


def test_an_empty_column_yields_to_one_with_golds(load):
    dataset = load("a.jsonl", [{"passage": None, "question": "q", "answer": None, "label": "5"}])
    assert (dataset.questions["gold"].item(), dataset.notes) == ("5", ())


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["10", "-2", ""], [10, -2, None]),
        (["1.50", "10.25"], [1.5, 10.25]),
        *[
            (kept, kept)
            for kept in (["007", "8"], ["1.9", "1.10"], ["1", "x"], ["9" * 17], ["1e5"])
        ],
    ],
)
def test_an_extra_column_is_numeric_only_if_nothing_is_lost(load, cells, values):
    questions = load("a.csv", [{"question": "q", "level": cell} for cell in cells]).questions
    assert [json.loads(extra)["level"] for extra in questions["extra"]] == values


def test_a_long_cell_is_read_and_the_csv_modules_limit_is_left_alone(load):
    limit = csv.field_size_limit()
    questions = load("a.csv", [{"question": "q", "source": "x, " * 300_000}]).questions
    assert len(json.loads(questions["extra"].item())["source"]) == 899_999
    assert csv.field_size_limit() == limit
