"""A question, as every stage sees it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Question:
    """What the model may be shown. The gold answer is left out on purpose."""

    question_id: str
    text: str
    choices: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    paraphrases: tuple[str, ...] = ()
