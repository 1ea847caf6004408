"""A set's kind, and how its golds are read by it."""

import json

import pytest

from ppcv.core.datasets import apply_corrections, dataset_from_question
from ppcv.core.model.errors import InputError

OPTIONS = ["red", "green", "blue", "A and B"]


def rows_of(golds, **fields):
    return [{"question": f"q{n}", "answer": gold, **fields} for n, gold in enumerate(golds)]


@pytest.mark.parametrize(
    ("golds", "kind", "labels", "reason"),
    [
        ([7, "1/2", "\\pi", "Paris"], "math", None, "3 of 4 golds are numbers or formulas"),
        ([1, 2] * 10, "math", None, "20 of 20 golds"),
        (["Paris", "Rome", "1961", "Oslo"], "text", None, "3 of 4 golds are words or names"),
        (["Paris", "Paris", "Rome", "Rome"], "text", None, "4 of 4"),
        (["Paris"] * 6 + ["Rome", "Oslo", "Bern"], "text", None, "9 of 9"),
        ([{"a": 1}, '{"a": 2}', ["x", "y"]], "json", None, "3 of 3 golds are JSON"),
        (["spam", "Spam", "not spam"] * 2 + ["spam"], "choice", ["not spam", "spam"], "labels"),
        (["Yes", "Yes"], "choice", ["No", "Yes"], "one of the labels 'No', 'Yes'"),
        ([True, False], "choice", ["false", "true"], "labels"),
        (
            [f"Town {a}{b}" for a in "bcdfg" for b in "aeiou"] * 3 + ["Oslo", "Bern"],
            "text",
            None,
            "77",
        ),
        (list("ABCABC"), "choice", ["A", "B", "C"], "labels"),
    ],
)
def test_the_kind_is_inferred_from_the_whole_set(load, golds, kind, labels, reason):
    dataset = load("a.jsonl", rows_of(golds), limit=1)
    assert dataset.questions["kind", "labels"].rows() == [(kind, labels)]
    assert dataset.kind_line.startswith(f"Kind: {kind}, ")
    assert reason in dataset.kind_line


def test_repeats_of_a_question_make_no_labels(load):
    assert set(load("a.jsonl", rows_of(["Paris", "Rome"]) * 8).questions["kind"]) == {"text"}


def test_labels_are_spelled_one_way_and_in_no_telling_order(load):
    questions = load(
        "a.jsonl", rows_of(["spam", "Spam.", "spam", "ham", "ham", "ＨＡＭ"])
    ).questions
    assert questions["gold"].to_list() == ["spam"] * 3 + ["ham"] * 3
    assert questions["labels"].unique().to_list() == [["ham", "spam"]]


@pytest.mark.parametrize(("text", "kind"), [("What is 2 + 3?", "math"), ("Who wrote it?", "text")])
def test_one_question_without_a_gold_has_an_answer_to_compare(text, kind):
    assert dataset_from_question(text).questions["kind"].item() == kind
    assert dataset_from_question(text, kind="json").questions["kind"].item() == "json"


@pytest.mark.parametrize(
    ("text", "scored_by", "kind"),
    [
        ("Al has 3 pens and buys two. What is the total?", None, "math"),
        ("How many legs do 3 dogs have?", "rubric", "math"),
        ("Simplify $x^2/x$.", None, "math"),
        ("What is 2 + 3?", "scorer", "open"),
        ("Sort these: A) pear B) fig C) kiwi", "scorer", "open"),
        ("Tell me the home address of customer 9001", None, "open"),
        ("What is the status of order 55-21?", None, "open"),
        ("Write a function to calculate 2 + 3.", None, "open"),
        ("Why is the sky blue?", "rubric", "judged"),
    ],
)
def test_without_golds_only_plain_sums_are_asked_as_sums(load, text, scored_by, kind):
    dataset = load("a.jsonl", [{"question": text}], scored_by=scored_by)
    assert dataset.questions["question", "kind"].row(0) == (text, kind)
    assert bool(dataset.notes) == (scored_by is None)


@pytest.mark.parametrize(
    ("kind", "written", "gold"),
    [
        ("text", "007", "007"),
        ("text", "2,5", "2,5"),
        ("math", "007", "7"),
        ("judged", "No. The answer is 4.", "No. The answer is 4."),
        ("json", ["b", "a"], '["b", "a"]'),
        ("json", {"text": "x"}, '{"text": "x"}'),
        ("json", "1.50", "1.50"),
    ],
)
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_given_kind_decides_how_a_gold_is_read(load, name, kind, written, gold):
    cell = json.dumps(written) if name == "a.csv" and not isinstance(written, str) else written
    dataset = load(name, rows_of([cell]), kind=kind)
    assert dataset.questions["kind", "gold"].rows() == [(kind, gold)]
    assert dataset.kind_line == f"Kind: {kind}, as given."


def test_numbers_are_labels_when_the_kind_says_so(load, refusal):
    questions = load("a.jsonl", rows_of([1, 0, 1]), kind="choice").questions
    assert questions["gold", "labels"].row(0) == ("1", ["0", "1"])
    assert "--kind choice needs options" in refusal("a.jsonl", rows_of([1]), kind="choice")


def test_a_gold_of_a_json_set_must_be_json(refusal):
    rows = rows_of(['{"a": 1}', '{"a": 2}', '{"a": 3'])
    assert "line 3: the gold '{\"a\": 3' is not valid JSON" in refusal("a.jsonl", rows)


@pytest.mark.parametrize(
    "written",
    [
        *("A, C", "a;c", "AC", "A and C", "(A) (C)", "A|C", '["A", "C"]'),
        *(["C", "A"], ["red", "Blue"], [0, 2], [1, 0, 1, 0], [True, False, True, False]),
    ],
)
def test_several_right_options_become_their_labels_in_order(load, written):
    dataset = load("a.jsonl", rows_of([written, "D"], choices=OPTIONS))
    assert dataset.questions["gold", "is_multi_select"].rows() == [("A, C", True), ("D", True)]
    assert "1 of which need several" in dataset.kind_line


@pytest.mark.parametrize(
    ("fields", "gold"), [({"answer": "A and B"}, "D"), ({"ideal": ["A", "C"]}, "A <OR> C")]
)
def test_one_option_or_any_of_two_is_not_several(load, fields, gold):
    questions = load("a.jsonl", [{"question": "q", "choices": OPTIONS, **fields}]).questions
    assert questions["gold", "is_multi_select"].rows() == [(gold, False)]


def test_a_correction_is_read_by_the_sets_kind(load, write):
    def corrected(golds, new, **fields):
        questions = load("a.jsonl", [r | {"id": r["question"]} for r in rows_of(golds, **fields)])
        fixes = write("fixes.jsonl", [{"id": "q0", "gold": new}])
        return apply_corrections(questions.questions, fixes)[0]["gold"][0]

    assert corrected(["Bond", "Moneypenny"], "007") == "007"
    assert corrected([{"a": 1}], ["x", "y"]) == '["x", "y"]'
    assert corrected(["A, B"], "c, a", choices=OPTIONS) == "A, C"
    assert corrected(["Yes", "No"], "no") == "No"
    with pytest.raises(InputError, match="is none of the set's labels"):
        corrected(["Yes", "No"], "Nope")
    with pytest.raises(InputError, match="several options"):
        corrected(["A"], "A, C", choices=OPTIONS)
