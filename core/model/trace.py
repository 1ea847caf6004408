"""One question, as far as it has come. A record's fields are the columns of its table."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import exp, fsum, log
from typing import Literal

from ppcv.core.model.question import Question

# It ended by itself or at a stop string, met a limit, or was refused or filtered by the provider.
FinishReason = Literal["eos", "stop", "length", "refusal"]


@dataclass(frozen=True)
class Attempt:
    """One immutable answer of a model to one call."""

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
        return self.generated_tokens or len(self.token_ids)

    @property
    def mean_probability(self) -> float | None:
        known = [probability for probability in self.probabilities if probability is not None]
        if not known:
            return None
        return exp(fsum(map(log, known)) / len(known)) if all(known) else 0.0

    @property
    def text(self) -> str:
        """What was generated, less the end-of-sequence token."""
        return "".join(self.tokens[:-1] if self.finish_reason == "eos" else self.tokens)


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
    """What the checks say of a paraphrase's text."""

    rejection: str | None
    # From 0, where a rule rejects it, to 1. None if no model was asked.
    score: float | None
    is_stored: bool = False


@dataclass(frozen=True)
class Paraphrase:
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
    variant: int
    weight: int


@dataclass(frozen=True)
class Fork:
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
    method: str
    branch: int
    position: int
    rank: int
    token_id: int
    token: str
    probability: float | None


@dataclass(frozen=True)
class Response:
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
    # These are filled in by the stage decide.
    answer: str | None = None
    agrees: bool | None = None
    keeps_initial: bool | None = None
    is_correct: bool | None = None
    # From 0 to 1, where another harness gave one.
    score: float | None = None
    scores: None = None
    option_label: str | None = None


@dataclass(frozen=True)
class EqualAnswers:
    """Answers that are written differently, and still vote for one another."""

    answer: str
    other_answer: str


@dataclass(frozen=True)
class Failure:
    stage: str
    # None if it was the stage's own work, which several methods may need.
    method: str | None
    error: str


@dataclass(frozen=True)
class Trace:
    question: Question
    pin: Pin | None = None
    # By text: those from earlier runs, then this one's.
    vettings: dict[str, Vetting] = field(default_factory=dict)
    paraphrases: tuple[Paraphrase, ...] = ()
    weights: tuple[Weight, ...] = ()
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

    @property
    def wordings(self) -> dict[int, str]:
        """The text of each variant: the original, then the usable paraphrases."""
        return {0: self.question.text} | {p.variant: p.text for p in self.paraphrases if p.variant}

    @property
    def paraphrase_variants(self) -> range:
        return range(1, len(self.wordings))

    @property
    def solved_path(self) -> Attempt:
        """For a step that needs the stage solve."""
        assert self.path is not None
        return self.path

    def candidates_of(self, method: str) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.method == method]

    def with_responses(self, responses: Iterable[Response]) -> "Trace":
        return replace(self, responses=(*self.responses, *responses))
