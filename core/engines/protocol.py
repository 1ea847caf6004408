"""What a stage may ask of a model. Stages never know which engine they have."""

from dataclasses import dataclass
from typing import Literal, Protocol

FinishReason = Literal["eos", "length"]
EngineKind = Literal["embedded", "tgi", "vllm", "sglang"]


@dataclass(frozen=True)
class Prompt:
    """A rendered chat. `text` lacks the BOS that a server adds by itself; `token_ids` has it."""

    text: str
    token_ids: tuple[int, ...]
    # Prompts of one question share this, so that they meet one replica's prefix cache.
    affinity: str = ""


@dataclass(frozen=True)
class Sampling:
    """Seeded sampling. Its absence means greedy decoding."""

    seed: int
    temperature: float
    top_k: int = 40


@dataclass(frozen=True)
class Reply:
    """Tokens with their probabilities; None where the engine could not tell."""

    token_ids: list[int]
    probabilities: list[float | None]
    # From `generate` alone. After "eos", the last of `token_ids` is the end-of-sequence token.
    finish_reason: FinishReason | None = None
    # From `score` alone, and only on engines that know the top-1 token at every position.
    top_token_ids: list[int] | None = None
    top_probabilities: list[float] | None = None
    # A text-only server split the input into other tokens than the ones meant.
    is_retokenized: bool = False


@dataclass(frozen=True)
class ModelInfo:
    """What an engine reports about its model."""

    engine: EngineKind
    name: str
    revision: str | None
    adapter: str | None = None
    # The same request always gets the same probabilities, up to float32 rounding.
    is_exact: bool = False


class Engine(Protocol):
    """Calls raise QuestionError for a request that cannot be served, OutageError for no server."""

    info: ModelInfo

    async def generate(
        self,
        prompt: Prompt,
        prefix: tuple[int, ...],
        *,
        max_tokens: int,
        sampling: Sampling | None = None,
    ) -> Reply:
        """Continue prompt + prefix by at most `max_tokens` tokens."""
        ...

    async def score(self, prompt: Prompt, continuation: tuple[int, ...]) -> Reply:
        """Teacher-force the continuation: one entry for each of its tokens."""
        ...

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], *, count: int) -> Reply:
        """The `count` likeliest tokens after prompt + prefix, likeliest first."""
        ...

    async def close(self) -> None: ...
