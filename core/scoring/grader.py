"""The one object through which every command finds answers, compares them and scores them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ppcv.core.model.errors import QuestionError
from ppcv.core.model.question import GoldQuestion, Question, Turn
from ppcv.core.model.score import CORRECT, Score, Scores, is_correct
from ppcv.core.model.settings import Settings
from ppcv.core.model.settings.grader import GraderSettings
from ppcv.core.model.trace import Response
from ppcv.core.scoring.kinds import Kind, Submission, kind_named
from ppcv.core.scoring.scorer_pool import ScorerPool
from ppcv.core.scoring.statements import Extraction
from ppcv.core.scoring.user_functions import UserExtractor

# Raise this whenever a change can alter an extraction or a score.
GRADER_VERSION = 8


@dataclass(frozen=True)
class Graded:
    """A response's answer and scores. It has no scores if nothing scores it, or after an error."""

    answer: Extraction | None
    scores: Scores = ()
    error: str | None = None

    @property
    def is_correct(self) -> bool | None:
        return is_correct(self.scores)


class Grader:
    """Applies each question's `Kind`, or the user's extractor and scorer. It is thread-safe."""

    def __init__(
        self,
        extractor: UserExtractor | None = None,
        scorer: ScorerPool | None = None,
        model: GraderSettings | None = None,
    ) -> None:
        self._extractor, self.scorer, self._model = extractor, scorer, model
        digests = [each.digest for each in (extractor, scorer) if each]
        # Stored with each run, so that runs which were graded differently are told apart.
        self.version = "+".join([str(GRADER_VERSION), *digests])

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Load the user's functions that the settings name. Raises InputError if one is faulty."""
        extractor = UserExtractor(settings.extractor, Path.cwd()) if settings.extractor else None
        scorer = None
        if settings.scorer:
            size, timeout = settings.scorer_workers, settings.scorer_timeout
            scorer = ScorerPool(settings.scorer, Path.cwd(), size=size, timeout=timeout)
        return cls(extractor, scorer, settings.grader)

    def find_answer(self, question: Question, response: Response) -> Extraction | None:
        return self._submit(question, response).answer_as(self._kind(question))

    def agree(self, question: Question, answer: str | None, other: str | None) -> bool:
        """Whether two answers are the same. Symmetric, but not transitive. None equals nothing."""
        if not answer or not other:
            return False
        return answer == other or self._kind(question).agree(question, answer, other)

    def can_score(self, asked: GoldQuestion) -> bool:
        """Whether a gold, a scorer or a rubric scores this question's responses."""
        has_means = self.scorer is not None or self._kind(asked.question).can_score(asked.gold)
        return has_means and not asked.is_excluded

    def grading_chat(self, asked: GoldQuestion, response: Response) -> list[Turn] | None:
        """What the grader model must be asked before `grade`. None if it is not needed."""
        if not self.can_score(asked):
            return None
        submission = self._submit(asked.question, response)
        return self._kind(asked.question).grading_chat(submission, asked.gold)

    def grade(self, asked: GoldQuestion, response: Response) -> Graded:
        """Find a response's answer and score it. A failure to score is returned, not raised."""
        kind, submission = self._kind(asked.question), self._submit(asked.question, response)
        answer = submission.answer_as(kind)
        if not self.can_score(asked):
            return Graded(answer)
        is_refusal = response.finish_reason == "refusal"
        try:
            if self.scorer:
                text = response.option_label or kind.shown_to_user_code(response.text)
                scores = self.scorer.score(asked.row, text)
            else:
                scores = kind.score(submission, asked.gold)
        except QuestionError as error:
            if not is_refusal:
                return Graded(answer, error=f"Question {asked.question.question_id}: {error}")
            scores = (Score(CORRECT, 0.0),)
        if is_refusal:  # It is scored only to learn the scores' names.
            scores = tuple(score._replace(value=0.0) for score in scores)
        return Graded(answer, scores)

    def grade_all(self, pairs: Sequence[tuple[GoldQuestion, Response]]) -> list[Graded]:
        """`grade` each pair. A scorer takes several at once, and a repeated response only once."""
        if not self.scorer:
            return [self.grade(*pair) for pair in pairs]
        keys = [(id(asked), r.text, r.finish_reason, r.option_label) for asked, r in pairs]
        distinct = dict(zip(keys, pairs, strict=True))
        with ThreadPoolExecutor(self.scorer.size, "ppcv-scorer") as threads:
            results = threads.map(lambda pair: self.grade(*pair), distinct.values())
            try:
                graded = dict(zip(distinct, results, strict=True))
            except KeyboardInterrupt:  # Leaving the block would wait for the running scorers.
                self.close()
                raise
        return [graded[key] for key in keys]

    def close(self) -> None:
        """End the scorer's processes."""
        if self.scorer:
            self.scorer.close()

    def _kind(self, question: Question) -> Kind:
        kind = kind_named(question.kind)
        return kind.with_grader(self._model) if self._model else kind

    def _submit(self, question: Question, response: Response) -> Submission:
        """The response as a Submission, which is what a Kind scores."""
        return Submission(question, response, self._extractor)
