"""A question, as the stages see it."""

from dataclasses import dataclass
from functools import cached_property

from ppcv.core.model.keys import question_key


@dataclass(frozen=True)
class Question:
    """What the model may be shown. The gold answer is left out on purpose."""

    question_id: str
    text: str
    choices: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    paraphrases: tuple[str, ...] = ()

    @cached_property
    def key(self) -> str:
        return question_key(self.text, self.choices)
