"""What the kinds of server have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from ppcv.core.engines.chat_request import ChatRequest, with_thinking_switch
from ppcv.core.engines.protocol import EngineKind, ModelInfo, Prompt, Reply, Sampling, Served
from ppcv.core.engines.servers.completions import Completion
from ppcv.core.engines.servers.faults import RefusedError, ServerFaultError
from ppcv.core.engines.servers.logprobs import Scored, ids_and_probabilities
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError
from ppcv.core.model.stages import Ability
from ppcv.core.model.trace import FinishReason

# The models that /v1/models lists: the one asked for first, and any adapters last.
Cards = list[dict[str, Any]]

# Whatever is left out, vLLM and SGLang take from the model's generation_config.
NEUTRAL_SAMPLING = {
    "temperature": 0.0,
    "top_k": -1,
    "top_p": 1.0,
    "min_p": 0.0,
    "repetition_penalty": 1.0,
    "presence_penalty": 0.0,
    "frequency_penalty": 0.0,
}


@dataclass(frozen=True)
class Needs:
    """What a job will ask of a server."""

    scores: bool
    top_tokens: int
    max_tokens: int
    # Raises InputError if the job needs more than an engine with these abilities can do.
    require: Callable[[frozenset[Ability]], None] = lambda abilities: None
    # The job weighs samples by the model's own probabilities.
    weighs: bool = False
    # For a chat endpoint, which may refuse any of these.
    chat_options: dict[str, Any] = field(default_factory=dict)
    thinking: bool | None = None
    stop: tuple[str, ...] = ()
    top_p: float | None = None
    # The token limit to use if the model thinks and the server accepts it.
    thinking_tokens: int | None = None


@dataclass(frozen=True)
class Description:
    """What a server says of itself."""

    kind: EngineKind
    name: str
    # The name that requests must use, which the operator may have chosen freely.
    served_name: str
    revision: str | None = None
    tokenizer_name: str | None = None
    max_input_tokens: int | None = None
    max_total_tokens: int | None = None
    max_concurrent_requests: int | None = None
    # Found by trial, for a model that thinks.
    max_new_tokens: int | None = None
    served: Served = field(default_factory=Served)
    # For a chat endpoint: its base route, the models that it lists, how thinking is switched.
    chat_base: str = "/v1"
    listed_names: tuple[str, ...] = ()
    takes_template_options: bool = False
    # Its chat template has no place for tools, and it would drop them without saying so.
    drops_tools: bool = False

    def __str__(self) -> str:
        revision = f" at revision {self.revision}" if self.revision else ""
        formats = ", ".join(filter(None, (self.served.dtype, self.served.quantization)))
        server = "a chat endpoint" if self.kind == "chat" else self.kind
        return f"'{self.name}'{revision}{f' ({formats})' if formats else ''} on {server}"

    def is_same_model(self, other: "Description") -> bool:
        revisions = {self.revision, other.revision} - {None}
        has_same_name = (self.kind, self.name) == (other.kind, other.name) and len(revisions) < 2
        return has_same_name and not self.served.contradicts(other.served)


@dataclass(frozen=True)
class LaunchFlags:
    """The flags that messages name as remedies."""

    context: str
    tools: str
    adapter: str = ""
    scores: str = ""
    top_tokens: str = ""


@dataclass(frozen=True)
class Server(ABC):
    """One server's wire format. Its methods make one try; the pool retries."""

    flags: ClassVar[LaunchFlags]
    takes_text: ClassVar[bool] = False
    longest_generation: ClassVar[int | None] = None
    # It gives a sample's logprobs after temperature and top-k, so they are not the model's.
    scales_sample_logprobs: ClassVar[bool] = False
    # For a server that scores by greedy decoding: how many tokens to decode at first.
    first_score_window: ClassVar[int | None] = None

    transport: Transport
    description: Description
    tokenizer: Tokenizer
    adapter: str | None = None

    @classmethod
    @abstractmethod
    async def recognise(cls, transport: Transport, cards: Cards) -> Description | None:
        """Describe the server if it is of this kind; None if it is of another."""

    @property
    def info(self) -> ModelInfo:
        model = self.description
        served = replace(
            model.served, served_name=model.served_name, fingerprint=self.transport.fingerprint
        )
        context = min(filter(None, (model.max_input_tokens, model.max_total_tokens)), default=None)
        return ModelInfo(
            *(model.kind, model.name, model.revision, self.adapter),
            takes_text=self.takes_text,
            served=served,
            context=context,
            max_tokens=model.max_new_tokens,
        )

    @property
    def subject(self) -> str:
        """The words "The server at URL", to start a message."""
        return self.transport.subject

    @abstractmethod
    async def generate(
        self, prompt: Prompt, prefix: tuple[int, ...], max_tokens: int, sampling: Sampling | None
    ) -> Reply: ...

    async def chat(self, prompt: Prompt, max_tokens: int, sampling: Sampling | None) -> Reply:
        """Send a prompt with tools through the chat route, so that the server parses the calls."""
        chat = ChatRequest.from_prompt(prompt)
        body = {"messages": chat.messages, "tools": chat.tools, "max_tokens": max_tokens}
        if options := with_thinking_switch(chat.options, chat.thinking):
            body["chat_template_kwargs"] = options
        completion = await self._complete(self._chat_options(sampling) | body, max_tokens)
        return completion.as_reply(has_tools=True)

    async def score(self, prompt: Prompt, continuation: tuple[int, ...]) -> Reply:
        """Score the continuation or, with `first_score_window`, one or more of its first tokens."""
        raise RefusedError(f"{self.subject} cannot score a continuation.")

    @abstractmethod
    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], count: int) -> Reply: ...

    async def tokenize(self, text: str) -> tuple[int, ...]:
        """The ids that the server's own tokenizer gives, special tokens added."""
        raise RefusedError(f"{self.subject} does not show its tokens.")

    async def ping(self) -> None:
        """Send the smallest request that shows that the model works."""
        await self.generate(self.tokenizer.text_prompt("Once upon a"), (), 1, None)

    def _chat_options(self, sampling: Sampling | None) -> dict[str, Any]:
        """The fields of a chat request that choose the model and how it decodes."""
        model = {"model": self.adapter or self.description.served_name}
        return model | NEUTRAL_SAMPLING | seeded_parameters(sampling)

    async def _complete(self, body: dict[str, Any], max_tokens: int) -> Completion:
        """Send one request to the chat route."""
        reply = await self.transport.fetch(f"{self.description.chat_base}/chat/completions", body)
        try:
            return Completion(reply, max_tokens)
        except ServerFaultError as fault:
            raise ServerFaultError(fault.kind, self.transport.redact(str(fault))) from None

    def _no_prompt_logprobs_error(self) -> InputError:
        return InputError(
            f"{self.subject} returns no logprobs for the prompt, which this method needs. Launch "
            f"it with {self.flags.scores} and reach it directly, or use --method cot."
        )

    def _generation_reply(
        self, tokens: list[Scored], finish: FinishReason, sampling: Sampling | None = None
    ) -> Reply:
        """Generated tokens as a Reply, without probabilities if sampling has scaled them."""
        if sampling and self.scales_sample_logprobs:
            tokens = [(token_id, None) for token_id, _ in tokens]
        # An end-of-sequence token that is also the last one allowed is reported as "length".
        has_ended = tokens[-1][0] in self.tokenizer.end_token_ids
        return Reply(*ids_and_probabilities(tokens), finish_reason="eos" if has_ended else finish)


def seeded_parameters(sampling: Sampling | None) -> dict[str, Any]:
    """A chat request's sampling fields. Some servers keep the seed in 32 bits."""
    return {"seed": sampling.seed % 2**31, **sampling.parameters} if sampling else {}


def base_models(cards: Cards) -> list[str]:
    """A name for each listed model, leaving out adapters and a model's further names."""
    bases = [card for card in cards if not card.get("parent")]
    return list({card.get("root") or card["id"]: card["id"] for card in bases}.values())
