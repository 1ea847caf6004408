"""Any OpenAI-compatible chat endpoint, through the `openai` client. It needs no tokenizer."""

import codecs
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ppcv.core.engines.protocol import ModelInfo, Prompt, Reply, Sampling
from ppcv.core.engines.servers.faults import RefusedError, ServerFaultError, persist
from ppcv.core.engines.servers.server import LaunchFlags, Server, likeliest, probability, unzip
from ppcv.core.engines.thinking import THINK, find_block
from ppcv.core.engines.tokenizer import Message, Tokenizer
from ppcv.core.model.errors import InputError, QuestionError

_Piece = tuple[str, float | None]

_TRIAL = "What is 17 times 3?"
_TRIAL_TOKENS = 16
_SEEDS = 2**31
# For a paraphrase from a model whose thinking cannot be switched off.
_THINKING_ROOM = 4096
# Endpoints differ in which of these they take, and a refusal names the one that it is about.
_OPTIONAL = ("top_logprobs", "logprobs", "seed", "temperature", "max_tokens")


class ChatPrompts(Tokenizer):
    """In a tokenizer's place. A prompt's text is the chat as JSON, and its ids are those bytes."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.thinks_unasked = False
        self.can_stop_thinking = True

    def encode(self, text: str) -> tuple[int, ...]:
        return tuple(text.encode())

    def text_prompt(self, text: str) -> Prompt:
        return self.chat_prompt([{"role": "user", "content": text}])

    def chat_prompt(
        self,
        messages: Sequence[Message],
        *,
        opening: str = "",
        options: Mapping[str, Any] | None = None,
        thinking: bool | None = None,
        affinity: str = "",
        use_template: bool = True,
    ) -> Prompt:
        if not use_template:
            raise InputError(
                "A chat endpoint applies its own chat template. Take chat = false out of "
                "ppcv.toml, or give --server TGI, vLLM, SGLang or llama-server with --tokenizer."
            )
        if opening or thinking is False:
            thinking = False if self.thinks_unasked and self.can_stop_thinking else None
        chat = {"messages": messages, "opening": opening, "options": options, "thinking": thinking}
        text = json.dumps(chat, sort_keys=True, default=str)
        return Prompt(text, self.encode(text), affinity)

    @property
    def has_chat_template(self) -> bool:
        return True

    def defuse(self, text: str) -> str:
        return text

    def thinks(self, options: Mapping[str, Any], thinking: bool | None) -> bool:
        is_stopped = thinking is False and self.can_stop_thinking
        return bool(thinking) or (self.thinks_unasked and not is_stopped)


@dataclass
class _Habits:
    """What the trial shows of an endpoint."""

    refused: set[str] = field(default_factory=set)
    gives_logprobs: bool = False
    # The model that answers, which may be a dated version of the one asked for.
    answers_as: str | None = None


@dataclass(frozen=True)
class Chat(Server):
    tokenizer: ChatPrompts
    habits: _Habits = field(default_factory=_Habits)

    flags = LaunchFlags(adapter="", scores="", top_tokens="", context="context length")

    @property
    def info(self) -> ModelInfo:
        info, answers_as = super().info, self.habits.answers_as
        return replace(
            info,
            revision=None if answers_as == info.name else answers_as,
            abilities=frozenset({"probabilities"} if self.habits.gives_logprobs else ()),
        )

    async def learn_habits(self) -> str:
        """Find out by trial which options the endpoint takes, and whether its model thinks."""
        habits, prompts = self.habits, self.tokenizer
        choice = await self._negotiate(prompts.text_prompt(_TRIAL))
        habits.gives_logprobs = bool(_entries(choice))
        if not habits.gives_logprobs:
            habits.refused |= {"logprobs", "top_logprobs"}
        prompts.thinks_unasked = _shows_thinking(choice)
        if prompts.thinks_unasked:
            quiet = prompts.chat_prompt([{"role": "user", "content": _TRIAL}], thinking=False)
            try:
                prompts.can_stop_thinking = not _shows_thinking(await self._try(quiet))
            except RefusedError:
                prompts.can_stop_thinking = False
        notes = {
            "with logprobs": habits.gives_logprobs,
            "thinking first": prompts.thinks_unasked,
            "but takes no temperature, so no response is greedy": "temperature" in habits.refused,
        }
        return ", ".join(["it answers", *(note for note, holds in notes.items() if holds)])

    async def generate(
        self, prompt: Prompt, prefix: tuple[int, ...], max_tokens: int, sampling: Sampling | None
    ) -> Reply:
        opening, prompts = json.loads(prompt.text)["opening"], self.tokenizer
        if opening and prompts.thinks({}, thinking=False):
            max_tokens += _THINKING_ROOM
        options: dict[str, Any] = {"stop": prompt.stop[:4]} if prompt.stop else {}
        if sampling:
            options |= {"seed": sampling.seed % _SEEDS, **sampling.warpers}
            del options["top_k"]
        choice = await self._request(prompt, max_tokens=max_tokens, logprobs=True, **options)
        has_ended = choice["finish_reason"] != "length"
        pieces = _pieces(choice, has_ended=has_ended)
        if opening:
            pieces = [(_after(opening, "".join(text for text, _ in pieces)), None)]
        if has_ended or not pieces:
            pieces.append(("", None))
        usage = choice["usage"]
        return Reply(
            [_id_of(text) for text, _ in pieces],
            [probability(logprob) for _, logprob in pieces],
            "eos" if has_ended else "length",
            tokens=[text for text, _ in pieces],
            prompt_tokens=usage.get("prompt_tokens") or 0,
            generated_tokens=usage.get("completion_tokens") or len(pieces),
        )

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], count: int) -> Reply:
        """For the canaries. Without top logprobs, a short response's text is all there is."""
        has_top = "top_logprobs" not in self.habits.refused
        most = 1 if has_top and not self.tokenizer.thinks_unasked else _TRIAL_TOKENS
        choice = await self._request(prompt, max_tokens=most, logprobs=True, top_logprobs=count)
        entries = _entries(choice)
        if entries and (top := entries[0].get("top_logprobs")):
            scored = [(_id_of(each["token"]), each["logprob"]) for each in top]
            return Reply(*unzip(likeliest(scored, count, chosen=scored[0][0])))
        return Reply([_id_of(_reasoning(choice) + _content(choice))], [None])

    async def try_out(self) -> None:
        await self._request(self.tokenizer.text_prompt(_TRIAL), max_tokens=_TRIAL_TOKENS)

    async def _negotiate(self, prompt: Prompt) -> Any:
        refused = self.habits.refused
        while True:
            try:
                return await self._try(prompt)
            except RefusedError as error:
                said = str(error).lower().replace("log probabilities", "logprobs")
                left = [name for name in _OPTIONAL if name not in refused]
                # Where none is named, logprobs are the likeliest cause.
                named = [name for name in left if name in said] or left[:1] * ("logprobs" in left)
                if not named:
                    raise
                refused |= {named[0], *["top_logprobs"] * (named[0] == "logprobs")}

    async def _try(self, prompt: Prompt) -> Any:
        options = {"max_tokens": _TRIAL_TOKENS, "logprobs": True, "top_logprobs": 5, "seed": 0}
        return await persist(lambda: self._request(prompt, **options))

    async def _request(self, prompt: Prompt, **options: Any) -> Any:
        chat, refused = json.loads(prompt.text), self.habits.refused
        options = {"temperature": 0} | options | self._thinking_options(chat)
        if "max_tokens" in refused:
            options["max_completion_tokens"] = options["max_tokens"]
        reply = await self.transport.complete_chat(
            self.description.chat_url,
            model=self.description.served_name,
            messages=chat["messages"],
            extra_body={name: value for name, value in options.items() if name not in refused},
        )
        choice = reply["choices"][0] | {"usage": reply.get("usage") or {}}
        self.habits.answers_as = reply.get("model")
        self.transport.fingerprint = reply.get("system_fingerprint")
        if choice["finish_reason"] == "content_filter":
            raise QuestionError(f"{self.subject} withheld its response: a content filter met it.")
        if choice["finish_reason"] in ("abort", "error"):
            raise ServerFaultError("failed", "the server aborted the request")
        return choice

    def _thinking_options(self, chat: dict[str, Any]) -> dict[str, Any]:
        template, thinking = dict(chat["options"] or {}), chat["thinking"]
        effort = template.pop("reasoning_effort", None)
        if thinking is not None and self.description.takes_template_options:
            template |= {"enable_thinking": thinking, "thinking": thinking}
        elif thinking is not None:
            effort = (effort or "medium") if thinking else "none"
        options = {"chat_template_kwargs": template, "reasoning_effort": effort}
        return {name: value for name, value in options.items() if value}


def _id_of(text: str) -> int:
    """Equal texts get equal ids, so that two runs' paths can be laid side by side."""
    return zlib.crc32(text.encode()) >> 1


def _entries(choice: Any) -> list[Any]:
    return (choice.get("logprobs") or {}).get("content") or []


def _content(choice: Any) -> str:
    content = choice["message"].get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")


def _reasoning(choice: Any) -> str:
    message = choice["message"]
    return str(message.get("reasoning_content") or message.get("reasoning") or "")


def _shows_thinking(choice: Any) -> bool:
    hidden = (choice["usage"].get("completion_tokens_details") or {}).get("reasoning_tokens")
    is_silent = choice["finish_reason"] == "length" and not _content(choice)
    return bool(hidden or is_silent or _reasoning(choice) or find_block(_content(choice)))


def _pieces(choice: Any, *, has_ended: bool) -> list[_Piece]:
    """The thinking as one piece in a think block, then the answer's tokens if those are known."""
    content, thought = _content(choice), []
    if reasoning := _reasoning(choice):
        closer = THINK.closer if content or has_ended else ""
        thought = [(THINK.opener + reasoning + closer, None)]
    decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode
    listed = [
        (decode(bytes(each["bytes"])) if each.get("bytes") else each["token"], each["logprob"])
        for each in _entries(choice)
    ]
    # Some list the thinking's tokens before the answer's, and an end token after them.
    for tokens in (listed[:-1], listed) if has_ended else (listed,):
        start, length = len(tokens), 0
        # The first bytes of a character add no text.
        while start and (length < len(content) or not tokens[start - 1][0]):
            start -= 1
            length += len(tokens[start][0])
        if "".join(text for text, _ in tokens[start:]) == content:
            return [*thought, *tokens[start:]]
    return [*thought, (content, None)]


def _after(opening: str, text: str) -> str:
    """An endpoint's turn cannot be opened for it, so the model writes the opening itself."""
    if block := find_block(text):
        text = "" if block.is_open(text) else text.rpartition(block.closer)[2]
    label = re.escape(opening.rstrip(':" '))
    return re.sub(rf'(?is)\A(?:.{{0,200}}?{label}\W{{0,2}}:\**)?\s*["“]?', "", text, count=1)


def unknown_model(server: Chat, cause: Exception) -> InputError:
    listed = ", ".join(server.description.listed_names[:10])
    return InputError(
        f"{server.subject} gives no chat completion for '{server.description.name}' ({cause}). "
        + (f"Give --model one that it lists: {listed}." if listed else NOT_A_SERVER)
    )


NOT_A_SERVER = (
    "Give --server the root URL of TGI, vLLM, SGLang or llama-server, as in "
    "http://localhost:8080, or an OpenAI-compatible base URL together with --model."
)
