import pytest

from ppcv.core.model.errors import InputError
from tests.grading import TextGrader

GRADER = TextGrader()
METALS = ["copper", "a glass rod", "iron oxide", "iron"]


def chosen(response, choices=METALS, **options):
    found = GRADER.extract(response, choices=choices, **options)
    return found and found.answer


@pytest.mark.parametrize(
    ("response", "label"),
    [
        ("The answer is A", "A"),
        ("The answer is A because it conducts.", "A"),
        ("The answer is A copper", "A"),
        ("the answer is a.", "A"),
        ("The answer is a glass rod.", "B"),
        ("Answer: A magnet attracts iron.", "D"),
        ("The answer is a mystery.", None),
        ("The answer is iron oxide.", "C"),
        ("The answer is option [b].", "B"),
        ("The correct choice is **(C) iron oxide**, not D.", "C"),
        ("The correct answer is:\n\nB. a glass rod", "B"),
        ("The answer is B, a poor conductor.", "B"),
        (r"\boxed{\text{(D)}}", "D"),
        (r"The answer is \(\boxed{\textbf{d}}\)", "D"),
        (r"\boxed{\text{iron oxide}}", "C"),
        ('{"answer": "B"}', "B"),
        ("#### B", "B"),
        ("I would choose C.", "C"),
        ("A is wrong. Option C is correct.", "C"),
        ("The answer is B. No, the answer is C.", "C"),
        ("The answer is B. The answer is clear.", "B"),
        ("The answer is B. A is correct in other cases.", "B"),
        ("The answer is B. If it were magnetic, I would choose C.", "B"),
        ("答案是【Ｃ】", "C"),
        (r"\boxed{A} or \boxed{B}", None),
        ("The answer is A or B.", None),
        ("The answer is (A), (C).", None),
        ("The answer is not A.", None),
        ("The answer is E.", None),
        ("Answer: Both are metals", None),
        ("<think>The answer is A</think>", None),
        ("B", "B"),
        ("(c)", "C"),
        ("D. iron\n\nCopper is not magnetic.", "D"),
        ("D. iron\n\nCopper conducts well.", "D"),
        ("Iron.", "D"),
        ("A magnet attracts iron.", "D"),
        ("A magnet attracts iron. Copper only conducts.", "D"),
        ("Copper conducts. Therefore, the magnet attracts iron.", "D"),
        ("It is not copper.", None),
        ("Copper and iron are metals.", None),
        ("A. copper\nB. a glass rod\nC. iron oxide\nD. iron", None),
        ("Answer:\nA) copper\nB) a glass rod\nC) iron oxide\nD) iron", None),
        ("A) copper: no\nB) a glass rod: no\n\nSo it is (D).", "D"),
        ("", None),
    ],
)
def test_extracts(response, label):
    assert chosen(response) == label


@pytest.mark.parametrize(
    ("response", "choices", "labels", "label"),
    [
        ("The answer is 2.", METALS, "1234", "2"),
        ("The answer is (4) iron", METALS, "1234", "4"),
        ("The answer is 25.", METALS, "1234", None),
        ("The answer is 2.5", METALS, "1234", None),
        ("The answer is 2 m", ["2 m", "1 m"], "12", "1"),
        ("The answer is 10", list("pqrstuvwxy"), [str(n) for n in range(1, 11)], "10"),
        ("Answer: I think it is J.", list("pqrstuvwxy"), (), "J"),
        ("The answer is I.", list("pqrstuvwxy"), (), "I"),
        ("The answer is 1000.", ["100", "1,000"], (), "B"),
        ("The answer is -5.", ["5", "-5"], (), "B"),
        ("The answer is B. subtilis", ["B. subtilis", "yeast"], (), "A"),
        ("The answer is CO.", ["Co", "CO"], (), "B"),
        ("The answer is AaBb.", ["AABB", "AaBb", "aabb"], (), "B"),
        ("The answer is A.", ["B", "A"], (), "A"),
        ("The answer is both A and B.", ["oak", "ash", "Both A and B"], (), "C"),
        ("No.", ["yes", "no"], (), "B"),
    ],
)
def test_labels_and_texts_that_resemble_each_other(response, choices, labels, label):
    assert chosen(response, choices, labels=list(labels)) == label


@pytest.mark.parametrize(
    ("response", "label"),
    [
        ("The answer is B", None),
        ("The answer is iron", None),
        ("The answer is iron ox", None),
        ("A magnet attracts iron. It", None),
        ("The answer is B.", "B"),
        ("The answer is (B)", "B"),
        ("The answer is B because", "B"),
        (r"\boxed{B}", "B"),
    ],
)
def test_truncated(response, label):
    assert chosen(response, is_truncated=True) == label


@pytest.mark.parametrize("gold", ["D", "d", "(D)", " D. ", "iron", "Iron.", "D) iron"])
def test_gold_may_be_a_label_or_a_text(gold):
    assert [label for label in "ABCD" if GRADER.is_correct(label, gold, choices=METALS)] == ["D"]


def test_start_is_at_the_label():
    assert GRADER.extract("The answer is (B)", choices=METALS).start == len("The answer is (")


def test_labels_must_match_options():
    with pytest.raises(InputError, match="4 options but 2 labels"):
        chosen("A", labels=["A", "B"])
