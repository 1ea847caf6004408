"""The answer that a vote gets from a sentence which restates the question."""

import random
from itertools import product

import pytest

from tests.core.scoring.test_short_answers import WRONG
from tests.grading import TextGrader

GRADER = TextGrader()
ANSWERS = """
Which planet is largest? | Jupiter is largest. | Jupiter
In which city is the Louvre? | Paris is where the Louvre is located. | Paris
Where is the Louvre? | The Louvre is located in Paris, on the Seine. | Paris
Who wrote Hamlet? | William Shakespeare wrote Hamlet. | William Shakespeare
Who found radium? | Radium was found by the Polish chemist Marie Curie. | Marie Curie
Who played Buffy in the film? | Kristy Swanson played Buffy in the 1992 film. | Kristy Swanson
What do blue and yellow make? | Blue and yellow make green. | green
What gas do plants absorb? | Plants absorb carbon dioxide. | carbon dioxide
When did Bombay become Mumbai? | Bombay was renamed Mumbai in 1995. | 1995
When did the bridge open? | The bridge opened in Oslo on 9 March 1954. | 9 March 1954
How many episodes are in season 7? | Season 7 has 20 episodes. | 20
Which is larger, Oslo or Bergen? | Oslo is larger than Bergen. | Oslo
Which is larger, Oslo or Bergen? | Bergen has more people. | Bergen
Where is Oslo? | If you mean Oslo, I cannot say. | If you mean Oslo, I cannot say
Which city is largest? | The answer is New York City. | New York City
Is Oslo in Norway? | Yes, Oslo is in Norway. | Yes
Which countries border Spain? | Portugal and France | Portugal and France
"""
TEMPLATES = {
    "Which planet is largest?": ["{} is largest.", "The largest planet is {}.", "It is {}."],
    "Where is the tower?": ["{} is where the tower is located.", "The tower stands in {}."],
    "Who wrote the play?": ["{} wrote the play.", "The play was written by the poet {}."],
    "Who has the biggest port in the US?": ["The biggest port in the United States is {}."],
}


def answer(response, question):
    return GRADER.extract(response, kind="text", question=question)


def agree(question, *responses):
    answers = (answer(response, question).answer for response in responses)
    return GRADER.are_equal(*answers, kind="text", question=question)


@pytest.mark.parametrize("row", ANSWERS.strip().splitlines())
def test_the_answer_is_what_the_sentence_adds_to_the_question(row):
    question, response, expected = row.split(" | ")
    found = answer(response, question)
    assert (found.answer, found.start) == (expected, response.rindex(expected))


@pytest.mark.parametrize(
    "response",
    [
        "The largest planet is not Mars.",
        "The largest planet might be Mars.",
        "Mars or Venus is the largest planet.",
        "The largest planet is bigger than Mars.",
    ],
)
def test_a_denied_or_hedged_answer_is_no_vote_for_it(response):
    question = "Which planet is largest?"
    assert not agree(question, response, "Mars")
    assert not GRADER.grade(response, "Mars", kind="text", question=question).is_correct


@pytest.mark.parametrize("asks", ["Which", "Who", "Where", "When", "How many"])
def test_no_wrong_response_becomes_right_by_its_shorter_answer(asks):
    question = f"{asks} large capital city did the king open and run?"
    rows = [line.replace("¶", "\n").split(" | ") for line in WRONG.strip().splitlines()]
    graded = [(row, GRADER.grade(*row, kind="text", question=question)) for row in rows]
    assert [row for row, result in graded if result.is_correct] == []


def test_an_echo_of_the_prompt_is_no_stated_answer():
    response = 'The answer is Rome.\nEnd with "The answer is" and a short answer.'
    assert answer(response, "What is the capital of Italy?").answer == "Rome"


def test_a_name_in_a_set_of_sums_is_found_in_the_same_way():
    question = "Ann is 150 cm tall, and Bo is 140 cm. Who is taller?"
    assert GRADER.extract("Ann is taller.", kind="math", question=question).answer == "Ann"


def test_sentences_agree_exactly_when_they_give_the_same_name():
    draw = random.Random(0)

    def name():
        words = ("".join(draw.choices("bkmrtv", k=2)) + "alo" for _ in range(draw.randint(1, 3)))
        return " ".join(words).title()

    for question, templates in TEMPLATES.items():
        for first, second in [*product(templates, repeat=2)] * 10:
            one, other = name(), name()
            assert agree(question, first.format(one), second.format(one)), (first, second, one)
            assert agree(question, first.format(one), second.format(other)) == (one == other)
