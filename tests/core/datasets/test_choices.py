import pytest

from ppcv.core.datasets import dataset_from_question
from tests.core.datasets.conftest import PARTS

TEXTS = ["NA", "null", "None"]
LETTERS = ["A", "B", "C"]
DIGITS = ["1", "2", "3"]
NESTED = [{"text": text, "label": label} for text, label in zip(TEXTS, LETTERS, strict=True)]


@pytest.mark.parametrize(
    ("fields", "labels"),
    [
        ({"choices": TEXTS}, LETTERS),
        ({"options": ["A)NA", "B)null", "C)None"]}, LETTERS),
        ({"choices": NESTED}, LETTERS),
        ({"question": {"stem": "Which?", "choices": NESTED}}, LETTERS),
        ({"choices": {"text": TEXTS, "label": DIGITS}}, DIGITS),
        ({"choices": {"c": "None", "a": "NA", "b": "null"}}, LETTERS),
        ({"choices": '["NA", "null", "None"]'}, LETTERS),
        ({"choices": "['NA', 'null', 'None']"}, LETTERS),
        ({"choices": "NA|null| None"}, LETTERS),
        ({"choices": "NA; null; None"}, LETTERS),
        ({"choices": "NA\nnull\nNone"}, LETTERS),
        ({"choices": "(a) NA, (b) null, (c) None"}, LETTERS),
        ({"choices": "A) NA | B) null | C) None"}, LETTERS),
        ({"A": "NA", "B": "null", "C": "None", "D": ""}, LETTERS),
        ({"Option 1": "NA", "Option 2": "null", "Option 3": "None"}, DIGITS),
        ({"choice_0": "NA", "choice_1": "null", "choice_2": "None"}, LETTERS),
        ({"question": "Which?\n(A) NA\n(B) null\n(C) None"}, LETTERS),
        ({"question": "Which?\r\nOptions:\r\nA. NA\r\nB. null\r\nC. None\r\nAnswer:"}, LETTERS),
        ({"question": "Which? a) NA b) null c) None"}, LETTERS),
        ({"question": "Which?\n(1) NA\n(2) null\n(3) None"}, DIGITS),
        ({"question": "Which? (A) NA (B) null (C) None", "choices": TEXTS}, LETTERS),
        ({"question": "Which? (A) NA (B) null (C) None", "choices": LETTERS}, LETTERS),
    ],
)
def test_options_are_read_from_each_shape(load, fields, labels):
    questions = load("a.jsonl", [{"question": "Which?", "answer": "null", **fields}]).questions
    assert questions[PARTS].row(0)[1:] == ("Which?", labels[1], TEXTS, labels, None, "{}")


@pytest.mark.parametrize(
    "texts",
    [
        ["A. Smith", "B. Jones", "Nobody"],
        ["1.5", "2.5"],
        ["a: b", "c"],
        ["B", "A"],
        ["A.D. 9", "B.C. 9"],
    ],
)
def test_options_that_only_look_labelled_stay_whole(texts):
    assert (
        dataset_from_question("Which?", choices=texts).questions["choices"].item().to_list()
        == texts
    )


@pytest.mark.parametrize(
    "text",
    [
        "Solve for x:\n1. x + y = 3\n2. x - y = 1",
        "What is x?\n(1) x + y = 3\n(2) x - y = 1\n(3) z = 2",
        "Facts:\n1. Ann has 3.\n2. Bo has 4.\n3. Cy has 5.\nHow many in all?",
        "Do these in turn and give the result.\n1. Take 3.\n2. Double it.\n3. Add 4.",
        "Let f(x) = 2x.\n(a) Find f(1).\n(b) Find f(2).\n(c) Find f(3).",
        "A car goes from A. It stops at B. It ends at C. How far did it go?",
        "A car goes from A. It stops at B. It ends at C. Find the distance.",
        "Two plans.\nA: $5 a day\nB: $30 a week, so what does the cheaper cost in 14 days?",
        "Points (A) and (B) are 3 apart. Find twice that.",
        "If P(A) = 0.5, P(B) = 0.2 and P(C) = 0.1, give their sum.",
        "Expand the product (x - A)(x - B)(x - C)",
        "How far is it from A. to B. in miles, if each half is 3 miles?",
    ],
)
def test_lists_and_letters_in_a_maths_question_are_not_options(text):
    assert dataset_from_question(text).questions.select("question", "choices").row(0) == (
        text,
        None,
    )


def rows_with(golds, choices=("red", "green", "blue")):
    return [{"question": f"q{n}", "choices": choices, "answer": g} for n, g in enumerate(golds)]


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (rows_with(["b", "(C)", "A.", "B) green", "\\text{(A)}", "Option C", "Ｂ"]), "BCABACB"),
        (rows_with(["Green", "blue.", "A"]), "BCA"),
        (rows_with([0, 1, 2]), "ABC"),
        (rows_with(["1", "2", "3.0"]), "ABC"),
        (rows_with([0, "C", 1]), "ACB"),
        (rows_with([0, 1, 2], [2, 1, 5]), "ABC"),
        (rows_with([5, 1, 2], [2, 1, 5]), "CBA"),
        (rows_with(["2"], ["2", "1", "5"]), "A"),
        (rows_with(["1,000"], [10, 1000.0]), "B"),
        (rows_with(["A", "AB"], ["B", "A", "AB"]), "BC"),
        (rows_with([2, "C"], {"text": ["x", "y", "z"], "label": DIGITS}), "23"),
    ],
)
def test_a_gold_becomes_its_options_label(load, rows, labels):
    assert "".join(load("a.jsonl", rows).questions["gold"]) == labels


def test_an_index_with_no_known_base_is_refused_until_the_user_says(load, refusal):
    rows = rows_with([1, 2])
    message = refusal("a.jsonl", rows)
    assert "B counting from 0 or A counting from 1" in message
    assert "--column answer_from_0=NAME" in message
    for ours, labels in (("answer_from_0", "BC"), ("answer_from_1", "AB")):
        assert "".join(load("a.jsonl", rows, columns={ours: "answer"}).questions["gold"]) == labels


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (rows_with(["D"]), "does not name exactly one of the options 'A: red'"),
        (rows_with(["A) green"]), "does not name exactly one"),
        (rows_with(["x"], ["x", "x", "y"]), "does not name exactly one"),
        (rows_with([0, 3]), "do not all count from 0 or all from 1"),
        (rows_with([2], [2, 1, 5]), "A as an option's text or C counting from 0"),
        (rows_with(["A"], ["only"]), "2 to 26 options, and this one has 1"),
        (rows_with(["A"], list(range(27))), "this one has 27"),
        (rows_with(["A"], ["x", "", "y"]), "option B is empty"),
        (rows_with(["A"], "Paris, France, Rome"), "cannot tell the options apart"),
        (rows_with(["A"], "['x' 'y'\n 'z']"), "cannot tell the options apart"),
        (rows_with(["A"], {"text": ["x", "y"], "label": ["A", "A"]}), "Give each its own"),
    ],
)
def test_unusable_options_or_golds_are_refused(refusal, rows, words):
    assert words in refusal("a.jsonl", rows)


def test_options_can_be_named_or_turned_off(load):
    row = {"question": "Sum? (A) 1 (B) 2", "answer": 3, "x": 3, "y": 4}
    off = load("a.jsonl", [row], columns={"choices": ""}).questions
    assert off.select("question", "gold", "choices").row(0) == (row["question"], "3", None)
    named = load("a.jsonl", [row], columns={"choices": "y+x"}).questions
    assert named.select("gold", "choices").row(0) == ("B", ["4", "3"])
