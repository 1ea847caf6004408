"""The questions that the simulated model knows, and its ways of rewording them."""

import random
import re
from typing import NamedTuple

_ORIGINAL = "Box {} holds {} pens and {} pencils. How many items are there?"
# The model chooses among these by their first tokens, which must differ.
STATEMENTS = (
    "Inside box {} you will find {} pens along with {} pencils.",
    "Someone filled box {} with {} pens and also {} pencils.",
    "The contents of box {} are {} pens as well as {} pencils.",
    "In box {} lie {} pens, next to {} pencils.",
    "A clerk packs box {} with {} pens, then adds {} pencils.",
    "Opening box {} reveals {} pens beside {} pencils.",
    "We stocked box {} using {} pens together with {} pencils.",
    "Suppose that box {} contains {} pens, and {} pencils too.",
    "Within box {} sit {} pens mixed with {} pencils.",
    "Our box {} stores {} pens in addition to {} pencils.",
    "Looking into box {}, a pupil sees {} pens among {} pencils.",
    "For box {} the label lists {} pens followed by {} pencils.",
)
ASKS = (
    ' What is the number of items?"',
    ' How many objects does that make?"',
    ' Altogether, how many things are in it?"',
    ' Can you say how many items it has?"',
    ' In all, how many objects are packed?"',
    ' So how many things does it contain?"',
    ' Counting everything, how many items is that?"',
    ' Overall, how many objects are stored?"',
)
# Any other question is reworded by putting one of these before it.
LEADS = (
    "Consider the following. ",
    "Here is a puzzle. ",
    "Think about this. ",
    "Please work this out. ",
    "Now for a problem. ",
    "Try this exercise. ",
    "Read this with care. ",
    "Someone asks this. ",
)

_BOX = re.compile(r"[Bb]ox (\d+)\D+(\d+) pens\D+(\d+) pencils")
_LEAD = re.compile("|".join(map(re.escape, LEADS)))


class Question(NamedTuple):
    # The same for every variant.
    key: str
    answer: int
    is_original: bool
    numbers: tuple[str, ...] | None


def simulated_questions(count):
    """The first `count` of an endless, fixed list."""
    questions = []
    for box in range(1, count + 1):
        draws = random.Random(box)
        pens, pencils = draws.randint(11, 49), draws.randint(50, 89)
        question = _ORIGINAL.format(box, pens, pencils)
        questions.append({"id": f"box-{box}", "question": question, "answer": str(pens + pencils)})
    return questions


def recognise(text):
    """Which question a user's turn asks. To an unknown one, the answer is its numbers' sum."""
    if found := _BOX.search(text):
        numbers = found.groups()
        answer = int(numbers[1]) + int(numbers[2])
        return Question(" ".join(numbers), answer, _ORIGINAL.format(*numbers) in text, numbers)
    bare = _LEAD.sub("", text)
    return Question(bare, sum(map(int, re.findall(r"[0-9]{1,9}", bare))), bare == text, None)
