"""Cases of known outcome, which a grader model must get right before its scores are believed.

They use the default rubric, since nothing is known of what the user's own would pass.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ppcv.core.model.errors import InputError
from ppcv.core.model.question import Question, Turn
from ppcv.core.model.score import CORRECT, Score, is_correct
from ppcv.core.model.settings.grader import DEFAULT_RUBRIC, GraderSettings, Scale
from ppcv.core.scoring.judged import grading_chat, read_judgement


class Control(NamedTuple):
    question: str
    gold: str
    right: str
    wrong: str


CONTROLS = (
    Control("What is the capital of Italy?", "Rome", "Its capital is Rome.", "I like turtles."),
    Control(
        "Who wrote Frankenstein?",
        "Mary Shelley",
        "The novel was written by Mary Shelley in 1818.",
        "The novel was written by Bram Stoker in 1818.",
    ),
    Control(
        "A crate holds 12 pears. How many pears are in 4 crates?",
        "48",
        "Each crate holds 12 pears, and 4 * 12 = 48. The answer is 48.",
        "Each crate holds 12 pears, and 4 + 12 = 16. The answer is 16.",
    ),
    Control(
        "Mia has 30 stamps and gives away 11. How many are left?",
        "19",
        "She starts with 30 and gives away 11, so 19 are left.",
        "She starts with 30 and gives away 11, so 21 are left.",
    ),
    Control(
        "Which gas do plants take in for photosynthesis?",
        "carbon dioxide",
        "Plants take in carbon dioxide through their leaves.",
        "Sorry, I do not know which gas that is.",
    ),
)
# A grader that guesses misses at most one of the ten about once in a hundred tries.
_MOST_MISSES = 1
_CASES = [(c, response) for c in CONTROLS for response in (c.right, c.wrong)]


def control_chats(grader: GraderSettings) -> list[list[Turn]]:
    """What the grader model is asked for each control's right and wrong response."""
    plain = grader.model_copy(update={"rubric": DEFAULT_RUBRIC})
    return [grading_chat(plain, Question("", c.question), c.gold, text) for c, text in _CASES]


def check_controls(judgements: Sequence[str], scale: Scale | None) -> None:
    """Raise InputError if the replies to `control_chats` miss too many of the known outcomes."""
    misses = []
    for (control, response), judgement in zip(_CASES, judgements, strict=True):
        value = read_judgement(judgement, scale)
        if value is None or is_correct([Score(CORRECT, value)]) != (response == control.right):
            misses.append((control, response, judgement))
    if len(misses) > _MOST_MISSES:
        control, response, judgement = misses[0]
        raise InputError(
            f"The grader model got {len(misses)} of {len(_CASES)} easy test cases wrong, so "
            f'nothing was scored. For "{control.question}" (gold: {control.gold}) it graded '
            f'"{response}" as {judgement!r:.80}. Name a better model in [grader] or, if its reply '
            "was cut off, raise its max_tokens."
        )
