"""Restating the problem is no answer, although it has the gold's value."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.grading import TextGrader

GRADER = TextGrader()


def is_right(question, answer, gold):
    verdicts = {
        GRADER.grade(response, gold, kind="math", question=question).is_correct
        for response in (f"The answer is {answer}.", rf"So \boxed{{{answer}}}")
    }
    [verdict] = verdicts
    return verdict


@pytest.mark.parametrize(
    ("question", "answer", "gold"),
    [
        ("What is 15 + 67?", "15 + 67", "82"),
        ("Tom has 7 pens and buys 9. How many has he?", "7 + 9", "16"),
        ("What do 3 tickets at $7 cost?", r"3 \times 7", "$21"),
        ("Two rows of 3 red and 4 blue?", "2 * (3 + 4)", "14"),
        ("What is 84 / 7?", "84/7", "12"),
        ("What is 7/2?", "7/2", "3.5"),
        ("Calculate 7 / 2.", "7/2", "3.5"),
        (r"Compute $\frac{7}{2}$.", r"\frac{7}{2}", "3.5"),
        ("What is 84 ÷ 7?", "84 ÷ 7", "12"),
        (r"Simplify $\frac{6}{8}$.", r"\frac{6}{8}", r"\frac{3}{4}"),
        ("What is 1/4 + 1/4?", "1/4 + 1/4", "1/2"),
        (r"Compute $\sqrt{144}$.", r"\sqrt{144}", "12"),
        ("What is 2^10?", "2^10", "1024"),
        ("Expand $(x+1)^2$.", "(x+1)^2", "x^2 + 2x + 1"),
        ("Factor $x^2 - 1$.", "x^2 - 1", "(x-1)(x+1)"),
        ("Write 3/8 as a decimal.", "3/8", "0.375"),
        ("Write 0.75 as a common fraction.", "0.75", r"\frac{3}{4}"),
        ("Convert 2 km to metres.", "2 km", "2000 m"),
        ("How many minutes are in 2 hours?", "2 hours", "120 minutes"),
    ],
)
@pytest.mark.parametrize("kind", ["math", "text"])
def test_a_restated_problem_is_wrong_and_no_vote_for_the_result(question, answer, gold, kind):
    assert not is_right(question, answer, gold)
    assert is_right(question, gold, gold)
    asked = {"kind": kind, "question": question}
    copied, solved = (
        GRADER.extract(f"The answer is {each}.", **asked).with_unit for each in (answer, gold)
    )
    assert not GRADER.are_equal(copied, solved, **asked)
    assert not GRADER.are_equal(solved, copied, **asked)


@pytest.mark.parametrize(
    ("question", "answer", "gold"),
    [
        ("What is 15 + 67?", "15 + 67 = 82", "82"),
        ("What is 84 / 7?", "84/7 = 12", "12"),
        ("What is 84 / 7?", r"\frac{84}{7} = 12", "12"),
        ("What is 84 / 7?", r"$\frac{84}{7} = 12$", "12"),
        ("What is 15 + 67?", "$15 + 67 = 82$", "82"),
        ("Which is larger, 2/4 or 1/3?", "2/4", "1/2"),
        ("What is 7/2?", "7/2 = 3.5", "3.5"),
        ("What is 7/2?", "7/2", r"\frac{7}{2}"),
        ("What is 14/4?", "7/2", "3.5"),
        ("What is 5 * 1?", "5", "5.0"),
        ("A coin lands heads with probability 1/2. And tails?", "1/2", "0.5"),
        ("How many of 64 squares are white, as a fraction?", "32/64", "1/2"),
        ("How many subsets has a set of 10?", "2^{10}", "1024"),
        ("How many grams are 2 tonnes?", r"2 \times 10^6", "2000000"),
        ("Factor 30 into primes.", r"5 \times 3 \times 2", r"2 \cdot 3 \cdot 5"),
        ("Which is larger for x > 1, $x + 1$ or $x - 1$?", "x + 1", "1 + x"),
        ("Square $x + 1$.", "(x+1)^2", "x^2 + 2x + 1"),
        ("Convert 5 ml to cubic centimetres.", "5", "5.0"),
        ("Convert 5 ml to cubic centimetres.", "5", "5 cubic centimetres"),
        ("Convert -40 °C to Fahrenheit.", "-40 °F", "-40°F"),
        ("How many apples are in a box, if 3 boxes hold 9?", "3", "3 apples"),
        ("How many pens are in a $2 box if each costs $1?", "2", "two"),
        ("Heads has the probability 1/2. Give that of tails as a fraction.", "1/2", r"\frac12"),
        ("Heads has the probability 0.5. Give that of tails as a decimal.", "0.5", "0.50"),
        ("School is 2 km away. How long is the way back?", "2 km", "2000 m"),
    ],
)
def test_another_form_of_the_result_is_right(question, answer, gold):
    assert is_right(question, answer, gold)


def test_a_copied_division_is_not_shown_as_its_result():
    found = GRADER.extract("<think>Hm.</think>The answer is 84 / 7.", question="What is 84 / 7?")
    assert found.answer == "84/7"


@pytest.mark.parametrize("kind", ["math", "text"])
@pytest.mark.parametrize(("one", "other"), [("12.0", "12"), ("84/7", "84 / 7")])
def test_two_results_agree_and_so_do_two_copies_of_the_problem(kind, one, other):
    assert GRADER.are_equal(one, other, kind=kind, question="What is 84 / 7?")


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.integers(0, 9999), st.sampled_from("+-*"), st.integers(0, 9999))
def test_a_calculation_counts_only_with_its_result(first, operator, second):
    result = {"+": first + second, "-": first - second, "*": first * second}[operator]
    calculation = f"{first} {operator} {second}"
    assert not is_right("", calculation, str(result))
    assert is_right("", f"{calculation} = {result}", str(result))
    assert not GRADER.are_equal(calculation, str(result))
