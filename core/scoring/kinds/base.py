"""What every kind of answer provides, with the defaults that a new kind inherits."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

from ppcv.core.model.errors import InputError
from ppcv.core.model.gold import ANY_OF
from ppcv.core.model.method import COT, Method
from ppcv.core.model.question import Question, Turn
from ppcv.core.model.score import CORRECT, Score, Scores
from ppcv.core.model.settings import Settings
from ppcv.core.model.settings.grader import GraderSettings
from ppcv.core.model.settings.prompts import ParaphrasePrompt, Prompts
from ppcv.core.model.trace import Response
from ppcv.core.scoring.statements import Extraction, visible_text
from ppcv.core.scoring.user_functions import UserExtractor


class Kind(ABC):
    """A kind of answer: how it is asked for, found in a response, compared and scored.

    A new kind needs only `name` and `find_answer`. Answers then match when their text is equal.
    """

    name: ClassVar[str]
    needs_grader_model: ClassVar[bool] = False
    # A warning for a run in which a finished response has no answer.
    unparsed_warning: ClassVar[str | None] = None

    def template(self, prompts: Prompts, question: Question, *, is_scored: bool = False) -> str:
        """The template of the user's turn. If `is_scored`, an option follows it, not a response."""
        return prompts.of_kind(self.name).template

    def paraphrase_prompt(self, prompts: Prompts) -> ParaphrasePrompt:
        """The prompt that asks for a rewording of such a question."""
        return prompts.choice_paraphrase

    @abstractmethod
    def find_answer(self, question: Question, text: str, is_truncated: bool) -> Extraction | None:
        """The answer in a response's text. One that was cut off must have stated it in full."""

    def normalize(self, question: Question, written: str, start: int) -> Extraction | None:
        """Put what a user's extractor returned in the form that `find_answer` gives."""
        return Extraction(written, start)

    def shown_to_user_code(self, text: str) -> str:
        """A response as a user's scorer or extractor receives it."""
        return visible_text(text).lstrip("\n")

    def agree(self, question: Question, answer: str, other: str) -> bool:
        """Whether two differently written answers are the same, for votes and consistency."""
        return False

    def can_score(self, gold: str | None) -> bool:
        return gold is not None

    def score(self, submission: "Submission", gold: str | None) -> Scores:
        """The response's scores, the main one first. Raises QuestionError if it cannot tell."""
        aliases = (gold or "").split(ANY_OF)
        return (Score(CORRECT, float(any(self.matches(submission, each) for each in aliases))),)

    def matches(self, submission: "Submission", gold: str) -> bool:
        """Whether the response's answer is this gold, which has no aliases."""
        found = submission.answer_as(self)
        if found is None:
            return False
        return found.answer == gold or self.agree(submission.question, found.answer, gold)

    def grading_chat(self, submission: "Submission", gold: str | None) -> list[Turn] | None:
        """What the grader model is asked about this response. None if it is not needed."""
        return None

    def with_grader(self, grader: GraderSettings) -> "Kind":
        """This kind under the table [grader]."""
        return self

    def objection_to(self, method: Method) -> str | None:
        """Why a method cannot answer such questions, as the end of a sentence. None if it can."""
        return None

    def check(self, settings: Settings, methods: Sequence[Method]) -> None:
        """Raise InputError if these settings or methods cannot be used with this kind."""
        for method in methods:
            if objection := self.objection_to(method):
                raise InputError(
                    f"The method {method.name} cannot be used with the kind {self.name}: "
                    f"{objection}. Use --method {COT.name} and no --baseline, or another --kind."
                )


@dataclass(frozen=True)
class Submission:
    """A response to a question, with the user's extractor if there is one."""

    question: Question
    response: Response
    extractor: UserExtractor | None = None

    def answer_as(self, kind: Kind) -> Extraction | None:
        """The response's answer as that kind finds it. A refusal has none."""
        question, response = self.question, self.response
        is_truncated = response.finish_reason == "length"
        if response.option_label is not None:
            return Extraction(response.option_label, 0)
        if response.finish_reason == "refusal":
            return None
        if not self.extractor:
            return _find_answer(kind, question, response.text, is_truncated)
        text = visible_text(response.text)
        written = self.extractor(kind.shown_to_user_code(response.text), question.choices)
        if not written or (is_truncated and text.rstrip(".,").endswith(written)):
            return None
        return kind.normalize(question, written, max(0, text.rfind(written)))


# Cached because a response is read for the search, again for the votes and again for its score.
@lru_cache(maxsize=512)
def _find_answer(
    kind: Kind, question: Question, text: str, is_truncated: bool
) -> Extraction | None:
    return kind.find_answer(question, text, is_truncated)
