import pytest

from ppcv.core.datasets import apply_corrections, load_dataset
from ppcv.core.model.errors import InputError

QUESTIONS = load_dataset("demo").questions
ADDED = ("gold", "file_gold", "is_excluded", "correction")


@pytest.mark.parametrize("name", ["fixes.csv", "fixes.jsonl", "fixes.xlsx", "fixes.parquet"])
def test_golds_are_replaced_and_questions_excluded(write, name):
    cells = [
        ("magnet", "a glass cup", None, None),
        ("apples", "1,200.50", False, "typo"),
        ("bus", None, True, "ambiguous"),
        ("change", "Exclude", None, "too easy"),
        ("elsewhere", "1", None, "not in this run"),
    ]
    rows = [dict(zip(("ID", "New gold", "Exclude", "Reason"), row, strict=True)) for row in cells]
    corrected, notes = apply_corrections(QUESTIONS, write(name, rows))
    assert corrected.select(ADDED).rows() == [
        ("1200.5", "12", False, "typo"),
        ("30", "30", False, None),
        (None, "13", True, "ambiguous"),
        (None, "8", True, "too easy"),
        ("C", "B", False, "no reason given"),
    ]
    assert corrected.drop(ADDED).equals(QUESTIONS.drop("gold"))
    assert "2 golds corrected and 2 questions excluded" in notes[0]
    assert "1 id not among these questions: 'elsewhere'" in notes[1]


@pytest.mark.parametrize("content", [None, "", "id,gold,reason\n"])
def test_no_corrections_change_nothing(load, write, content):
    questions = load("a.csv", "question,answer\na,1\nb,\n").questions
    path = None if content is None else write("fixes.csv", content)
    corrected, notes = apply_corrections(questions, path)
    assert corrected.select(ADDED).rows() == [("1", "1", False, None), (None, None, False, None)]
    assert notes == ((f"{path} has no corrections.",) if path else ())


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,gold\nbus,1\nbus,2", "line 3: 'bus' is corrected twice"),
        ("id,gold,exclude\nbus,1,yes", "both gives a gold and excludes"),
        ("id,gold,reason\nbus,,hm", "changes nothing"),
        ("id,exclude\nbus,maybe", "exclude is 'maybe'"),
        ("id,gold\n,1", "the id is empty"),
        ("id,gold\nmagnet,E", "does not name exactly one"),
        ("id,gold\nmagnet,2", "Write the option's letter."),
        ('id,gold\nbus,"2,5"', "may have a decimal comma"),
        ("question,gold\nbus,1", "no id column"),
    ],
)
def test_an_unclear_correction_is_refused_without_naming_flags(write, content, words):
    with pytest.raises(InputError) as caught:
        apply_corrections(QUESTIONS, write("fixes.csv", content))
    assert words in str(caught.value)
    assert " --" not in str(caught.value)
