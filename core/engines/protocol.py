"""The interface between the stages and a model, the same for every engine."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from ppcv.core.engines.thinking import answer_start
from ppcv.core.model.stages import Ability
from ppcv.core.model.trace import FinishReason

EngineKind = Literal["embedded", "tgi", "vllm", "sglang", "llama.cpp", "chat"]
EVERY_ABILITY: frozenset[Ability] = frozenset({"probabilities", "continue", "score"})


@dataclass(frozen=True)
class Prompt:
    """A rendered chat. `text` lacks the BOS that a server adds by itself; `token_ids` has it."""

    text: str
    token_ids: tuple[int, ...]
    # Prompts of one question share this, so that they meet one replica's prefix cache.
    affinity: str = ""
    # The tag of a think block that the chat template has opened, so that the response starts in it.
    open_thought: str = ""
    # After so many tokens of the response, a think block is closed by force.
    thinking_budget: int | None = None
    # A response ends at the first of these that follows its thinking.
    stop: tuple[str, ...] = ()
    # `text` is the chat as JSON, for the server's chat route, and `token_ids` are its bytes.
    is_chat: bool = False
    has_tools: bool = False

    def stop_spans(self, response: str) -> list[tuple[int, int]]:
        """The start and end of each stop string's first occurrence after the thinking."""
        start = answer_start(response, self.open_thought) if self.stop else 0
        found = ((response.find(stop, start), len(stop)) for stop in self.stop)
        return [(at, at + length) for at, length in found if at >= 0]

    def before_stop(self, response: str) -> str:
        """The response up to its first stop string."""
        return response[: min((start for start, _ in self.stop_spans(response)), default=None)]


@dataclass(frozen=True)
class Sampling:
    """Seeded sampling. Its absence means greedy decoding."""

    seed: int
    temperature: float
    top_k: int = 40
    # Applied after the temperature and `top_k`.
    top_p: float | None = None

    @property
    def parameters(self) -> dict[str, float]:
        """The request fields that all servers share. A `top_p` of 1 is left out: TGI refuses it."""
        nucleus = {"top_p": self.top_p} if self.top_p and self.top_p < 1 else {}
        return {"temperature": self.temperature, "top_k": self.top_k, **nucleus}


@dataclass(frozen=True)
class Reply:
    """Tokens with their probabilities; None where the engine could not tell."""

    token_ids: list[int]
    probabilities: list[float | None]
    # From `generate` alone. After "eos", the last of `token_ids` is the end-of-sequence token.
    finish_reason: FinishReason | None = None
    # From `score` alone, and only on engines that know the top-1 token at every position.
    top_token_ids: list[int] | None = None
    top_probabilities: list[float | None] | None = None
    # A text-only server split the input into other tokens than the ones meant.
    is_retokenized: bool = False
    # From a chat endpoint, whose ids only stand for these texts: each token's text, and the usage
    # if it reports that. Without logprobs, one "token" holds the whole response.
    tokens: list[str] | None = None
    prompt_tokens: int | None = None
    generated_tokens: int | None = None


@dataclass(frozen=True)
class Served:
    """What a server says of how it runs its model. None where it does not say."""

    served_name: str | None = None
    dtype: str | None = None
    quantization: str | None = None
    server_version: str | None = None
    # The server's own digest of its configuration.
    fingerprint: str | None = None

    @property
    def is_quantised(self) -> bool:
        """Whether the weights are quantised. llama.cpp reports bits, 16 or 32 if they are not."""
        bits, is_in_bits, _ = (self.quantization or "").partition("-bit weights")
        return float(bits) < 16 if is_in_bits else bool(bits)

    def contradicts(self, other: "Served") -> bool:
        """Whether both state a number format, and not the same one."""
        pairs = ((self.dtype, other.dtype), (self.quantization, other.quantization))
        return any(ours and theirs and ours != theirs for ours, theirs in pairs)


@dataclass(frozen=True)
class ModelInfo:
    """What an engine reports about its model."""

    engine: EngineKind
    name: str
    revision: str | None
    adapter: str | None = None
    # The same request always gets the same probabilities, up to float32 rounding.
    is_exact: bool = False
    abilities: frozenset[Ability] = EVERY_ABILITY
    # It is sent text and not token ids, and may split a text's end in its own way.
    takes_text: bool = field(default=False, compare=False)
    served: Served = field(default=Served(), compare=False)
    # The most tokens that a prompt and its response may have together.
    context: int | None = field(default=None, compare=False)
    # The highest token limit that a trial call was answered with, where one was needed.
    max_tokens: int | None = field(default=None, compare=False)

    @property
    def takes_tools(self) -> bool:
        """Whether it has a chat route, whose parser turns a response into tool calls."""
        return self.engine != "embedded"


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
        """Continue prompt + prefix by at most `max_tokens` tokens.

        It may overrun a stop string. `generate_response` makes the exact cut.
        """
        ...

    async def score(self, prompt: Prompt, continuation: tuple[int, ...]) -> Reply:
        """Teacher-force the continuation: one entry for each of its tokens."""
        ...

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], *, count: int) -> Reply:
        """The `count` likeliest tokens after prompt + prefix, likeliest first."""
        ...

    async def close(self) -> None: ...
