import pytest

from tests.grading import TextGrader

GRADER = TextGrader()
OWN = "A pen costs 2 dollars. What do 4 cost?"


@pytest.mark.parametrize("ours", ["The answer is 54.", r"\boxed{54}", "#### 54", "Answer: 54"])
@pytest.mark.parametrize(
    "rest",
    [
        f"\n\nQ: {OWN}\nA: The answer is 8.",
        f"\nQuestion 2: {OWN}\nAnswer: 8",
        f"\n\n### Problem\n{OWN}\n\\boxed{{8}}",
        "\n\n**Question:** I have 2 pens and buy 6. How many?\nThe final answer is 8.",
        f"\n[Question]{OWN}\n#### 8",
        f"\n\nHuman: {OWN}\n\nAssistant: The answer is 8.",
        f"<|endoftext|>{OWN} The answer is 8.",
        f"\n\n{OWN}\n4 * 2 = 8. The answer is 8.",
        "\n\nQ: A pen cos",
    ],
)
@pytest.mark.parametrize("is_truncated", [False, True])
def test_a_question_of_the_models_own_is_ignored(ours, rest, is_truncated):
    assert GRADER.extract(f"6 rows of 9. {ours}{rest}", is_truncated=is_truncated).answer == "54"


@pytest.mark.parametrize(
    "response",
    [
        f"So there are 6 * 9 = 54 chairs.\n\nQ: {OWN}\nA: The answer is 8.",
        f"Q: How many in 6 rows of 9?\nA: The answer is 54.\n\nQ: {OWN}\nA: The answer is 8.",
        "The answer is 45.\n\nWait, I misread. The answer is 54.",
        "The answer is 45.\n\nQuestion: did I count all 6 rows? No. The answer is 54.",
        "The answer is 45.\n\nProblem: I forgot a row. The answer is 54.",
        "The answer is 45.\n\nBut are there really only 5 rows of chairs?\nNo, the answer is 54.",
        "Given: 6 rows of 9.\n\nQuestion: How many chairs?\n\nThe answer is 54.",
        "Q: How many rows?\nAnswer: 6\nQ: How many in 1 row?\nAnswer: 9\nThe final answer is 54.",
        "Example: 2 rows of 3 give the answer: 6.\nQuestion: 6 rows of 9?\nThe final answer is 54.",
        f"<think>The answer is 8.\n\nQ: {OWN}</think>The answer is 54.",
    ],
)
def test_restating_and_second_thoughts_are_not_running_on(response):
    assert GRADER.extract(response).answer == "54"


@pytest.mark.parametrize(
    "response",
    [
        "The answer is (C).\n\nQuestion:\nWhich?\nOptions:\nA. x\nB. y\nAnswer: The answer is (A).",
        "The answer is C.\n\nWhich bird sings?\nA. lark\nB. crow\nThe answer is A.",
        "It is (C). Ruled out: (A), (B).",
        "Verdict: C\nEliminated:\n(A) oak\n(B) ash",
        "The answer is (C), (A) and (B) are wrong.",
        "(C) fits; (A), (B) and (D) can be excluded.",
    ],
)
def test_options_named_after_the_chosen_one_do_not_count(response):
    assert GRADER.extract(response, choices=["oak", "ash", "elm", "fir"]).answer == "C"
