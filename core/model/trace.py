"""A question's progress through a run. Each record here is a row of a table in the store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import exp, fsum, log
from typing import Literal, TypeVar

from ppcv.core.model.question import Question
from ppcv.core.model.score import Scores, is_correct

# It ended by itself or at a stop string, met a limit, or was refused or filtered by the provider.
FinishReason = Literal["eos", "stop", "length", "refusal"]
# A run's id and a question's. A shard may hold questions of several runs.
TraceId = tuple[str, str]
Token = TypeVar("Token")


def without_eos(tokens: Sequence[Token], finish_reason: FinishReason | None) -> list[Token]:
    """The tokens, less the end-of-sequence token if the model ended with one."""
    return list(tokens[:-1] if finish_reason == "eos" else tokens)


@dataclass(frozen=True)
class Attempt:
    """A model's reply to one call, as it is cached. It never changes."""

    attempt_id: str
    cache_key: str
    question_key: str
    model_id: str
    run_id: str
    stage: str
    finish_reason: FinishReason | None
    is_retokenized: bool
    seconds: float
    token_ids: list[int]
    tokens: list[str]
    probabilities: list[float | None]
    top_token_ids: list[int] | None
    top_tokens: list[str] | None
    top_probabilities: list[float | None] | None
    # The usage that a chat endpoint reported.
    prompt_tokens: int | None = None
    generated_tokens: int | None = None
    # None in an attempt of the first release.
    prompt: str | None = None
    latency: float | None = None
    # Failed tries before the reply. None in an attempt of release 0.3 or earlier.
    retries: int | None = None

    @property
    def length(self) -> int:
        """In generated tokens."""
        return self.generated_tokens or len(self.token_ids)

    @property
    def mean_probability(self) -> float | None:
        """The geometric mean of its tokens' known probabilities. None if none is known."""
        known = [probability for probability in self.probabilities if probability is not None]
        if not known:
            return None
        return exp(fsum(map(log, known)) / len(known)) if all(known) else 0.0

    @property
    def text(self) -> str:
        """What was generated, less the end-of-sequence token."""
        return "".join(without_eos(self.tokens, self.finish_reason))


@dataclass(frozen=True)
class Call:
    """A use of an attempt, and the stage or method that it is charged to."""

    stage: str
    operation: str
    attempt_id: str
    is_cached: bool
    is_retokenized: bool
    # None where a chat endpoint reports no usage.
    prompt_tokens: int | None
    generated_tokens: int | None
    seconds: float
    branch: int | None = None
    variant: int | None = None
    position: int | None = None


@dataclass(frozen=True)
class Pin:
    """Paraphrases from an earlier run, and how many were asked for when they were written."""

    requested: int
    texts: tuple[str, ...]
    # What writing them took, which each run that uses them is charged as cached.
    calls: tuple[Call, ...] = ()


@dataclass(frozen=True)
class Vetting:
    """The result of checking that a paraphrase keeps its question's meaning."""

    rejection: str | None
    # From 0, where a rule rejects it, to 1. None if no model was asked.
    score: float | None
    is_stored: bool = False


@dataclass(frozen=True)
class Paraphrase:
    """One try at rewording a question. Usable ones are numbered from 1, as variants."""

    attempt: int
    # None if it was rejected.
    variant: int | None
    text: str
    source: str
    rejection: str | None
    similarity: float | None = None
    # What the checks found, even where the paraphrase was kept.
    flag: str | None = None
    score: float | None = None


@dataclass(frozen=True)
class Weight:
    """How much a paraphrase counts in a tie of consistency, in billionths."""

    variant: int
    weight: int


@dataclass(frozen=True)
class Fork:
    """A critical token: one of the path's that a paraphrase would replace by `top_token`."""

    rank: int
    position: int
    token: str
    delta: float
    variant: int
    expected_probability: float
    top_token: str
    top_probability: float


@dataclass(frozen=True)
class Candidate:
    """A token that starts a branch at a position of the path. Rank 0 is the path's own."""

    method: str
    branch: int
    position: int
    rank: int
    token_id: int
    token: str
    probability: float | None


@dataclass(frozen=True)
class Response:
    """A whole response of a method to one wording. For a sample, `branch` is its number."""

    method: str
    branch: int
    variant: int
    text: str
    finish_reason: FinishReason | None
    # Tokens that were known beforehand, and tokens generated after them.
    prefix_tokens: int | None
    generated_tokens: int | None
    is_retokenized: bool
    # The geometric mean over the generated tokens, if the engine gave any.
    probability: float | None = None
    # For the kind judged: the grader's reply, and the gold that it was shown.
    judgement: str | None = None
    judged_gold: str | None = None
    # Set where an option was picked and no text generated. It is then the answer.
    option_label: str | None = None
    # These are filled in by the stage decide.
    answer: str | None = None
    scores: Scores = ()
    # On a branch: whether its answer is that of the branch's variant 0, and of plain decoding.
    agrees: bool | None = None
    keeps_initial: bool | None = None

    @classmethod
    def of_text(cls, text: str) -> "Response":
        """A response from outside a run, of which only the text is known."""
        return cls("", 0, 0, text, None, None, None, is_retokenized=False)

    @classmethod
    def of_answer(cls, answer: str) -> "Response":
        """A bare answer, such as one that a user's rule made up."""
        return replace(cls.of_text(answer), option_label=answer, answer=answer)

    @property
    def score(self) -> float | None:
        """The main score's value. None if it has not been scored."""
        return self.scores[0].value if self.scores else None

    @property
    def is_correct(self) -> bool | None:
        return is_correct(self.scores)


@dataclass(frozen=True)
class EqualAnswers:
    """Answers that are written differently, and still vote for one another."""

    answer: str
    other_answer: str


@dataclass(frozen=True)
class Failure:
    """An error that ended a stage or a method for one question."""

    stage: str
    # None if it was the stage's own work, which several methods may need.
    method: str | None
    error: str


@dataclass(frozen=True)
class Trace:
    """All that a run has found for one question. Each stage returns it with more filled in."""

    question: Question
    run_id: str = ""
    pin: Pin | None = None
    # By text: those from earlier runs, then this one's.
    vettings: dict[str, Vetting] = field(default_factory=dict)
    paraphrases: tuple[Paraphrase, ...] = ()
    weights: tuple[Weight, ...] = ()
    # The greedy response to the original question.
    path: Attempt | None = None
    # The critical position must lie before this one.
    fork_limit: int | None = None
    # The path scored under each usable paraphrase in turn, then any calls for a top token.
    probes: tuple[Attempt, ...] = ()
    forks: tuple[Fork, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    responses: tuple[Response, ...] = ()
    is_over_budget: bool = False
    equal_answers: tuple[EqualAnswers, ...] = ()
    calls: tuple[Call, ...] = ()
    failures: tuple[Failure, ...] = ()
    # Whether a gold, a scorer or a rubric scores it. None before the stage decide.
    is_scored: bool | None = None

    @property
    def id(self) -> TraceId:
        return self.run_id, self.question.question_id

    @property
    def wordings(self) -> dict[int, str]:
        """The text of each variant: the original, then the usable paraphrases."""
        return {0: self.question.text} | {p.variant: p.text for p in self.paraphrases if p.variant}

    @property
    def paraphrase_variants(self) -> range:
        """The numbers of the usable paraphrases, from 1. Variant 0 is the original."""
        return range(1, len(self.wordings))

    @property
    def solved_path(self) -> Attempt:
        """The path, for a step that runs only after the stage solve has succeeded."""
        assert self.path is not None
        return self.path

    def candidates_of(self, method: str) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.method == method]

    def with_responses(self, responses: Iterable[Response]) -> "Trace":
        """A copy with these responses added to its own."""
        return replace(self, responses=(*self.responses, *responses))
