"""The kinds whose answer is the whole response: open, for a scorer, and judged, for a model."""

from collections.abc import Sequence

from ppcv.core.model.errors import InputError, QuestionError
from ppcv.core.model.method import PATH, Method
from ppcv.core.model.question import Question, Turn
from ppcv.core.model.score import CORRECT, Score, Scores
from ppcv.core.model.settings import Settings
from ppcv.core.model.settings.grader import GraderSettings
from ppcv.core.scoring import judged
from ppcv.core.scoring.kinds.base import Kind, Submission
from ppcv.core.scoring.kinds.short import TEXT
from ppcv.core.scoring.statements import Extraction, visible_text


class Open(Kind):
    """The question is sent as written. Without a scorer, a gold is matched as text."""

    name = "open"

    def find_answer(self, question: Question, text: str, is_truncated: bool) -> Extraction | None:
        answer = visible_text(text).strip()
        return Extraction(answer, 0) if answer and not is_truncated else None

    def matches(self, submission: Submission, gold: str) -> bool:
        return TEXT.matches(submission, gold)

    def objection_to(self, method: Method) -> str | None:
        if method.rule == PATH:
            return None
        return "it must tell whether two answers agree, and here an answer is a whole response"


class Judged(Open):
    """The stage grade stores a grader model's reply on each response, and `score` reads it."""

    name = "judged"
    needs_grader_model = True

    def __init__(self, grader: GraderSettings | None = None) -> None:
        self._grader = grader or GraderSettings()

    def with_grader(self, grader: GraderSettings) -> Kind:
        return Judged(grader)

    def can_score(self, gold: str | None) -> bool:
        return gold is not None or self._grader.has_own_rubric

    def grading_chat(self, submission: Submission, gold: str | None) -> list[Turn] | None:
        if not (found := submission.answer_as(self)):
            return None
        return judged.grading_chat(self._grader, submission.question, gold, found.answer)

    def score(self, submission: Submission, gold: str | None) -> Scores:
        response, scale = submission.response, self._grader.scale
        name = "rubric" if scale else CORRECT
        if not submission.answer_as(self):
            return (Score(name, 0.0),)
        if response.judgement is None or response.judged_gold != gold:
            raise QuestionError(
                "The response was not judged against this gold. Rerun with --stage grade."
            )
        if (value := judged.read_judgement(response.judgement, scale)) is None:
            wanted = "mark from {} to {}".format(*scale) if scale else "verdict"
            raise QuestionError(
                f"The grader's reply has no {wanted}: {response.judgement!r:.80}. Name a better "
                "model in [grader] or raise its max_tokens, then rerun with --stage grade."
            )
        return (Score(name, value),)

    def check(self, settings: Settings, methods: Sequence[Method]) -> None:
        if not (settings.grader and (settings.grader.model or settings.grader.server)):
            raise InputError(
                "The kind judged needs a model to grade with. In ppcv.toml, add a table [grader] "
                'with server = "URL" or model = "NAME".'
            )
        if settings.scorer or settings.extractor:
            raise InputError(
                "With the kind judged, a model grades the whole response. Remove the scorer or "
                "extractor setting, or give another --kind."
            )
        super().check(settings, methods)
