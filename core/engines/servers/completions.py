"""Reading a chat completion. Only the endings that are known to be good count as finished."""

import codecs
import re
import zlib
from dataclasses import replace
from typing import Any

from ppcv.core.engines.protocol import Reply
from ppcv.core.engines.servers.faults import ServerFaultError
from ppcv.core.engines.servers.logprobs import probability
from ppcv.core.engines.thinking import THINK, find_block
from ppcv.core.model.tool_calls import ToolCall, ToolReply
from ppcv.core.model.trace import FinishReason

_Piece = tuple[str, float | None]

# The limit of a call that needs only a reply's start.
SHORT_LIMIT = 16
_LONGEST_GAP = 16
_FINISHES: dict[str, FinishReason] = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "eos"),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), "eos"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
    "model_context_window_exceeded": "length",
    **dict.fromkeys(("content_filter", "content_filtered", "guardrail_intervened"), "refusal"),
    **dict.fromkeys(("refusal", "safety", "recitation", "prohibited_content"), "refusal"),
    **dict.fromkeys(("blocklist", "spii", "sensitive"), "refusal"),
    # Gemini's, for a tool call that it could not parse.
    **dict.fromkeys(("function_call_filter", "malformed_function_call"), "refusal"),
}
_THINKING_PARTS = ("thinking", "reasoning")


class Completion:
    """Raises ServerFaultError for a reply that is neither finished, cut by a limit, nor refused."""

    def __init__(self, reply: Any, max_tokens: int) -> None:
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        message = choice.get("message") or {}
        self.content, self.reasoning = _content_and_reasoning(message)
        self.model: str | None = reply.get("model")
        self.fingerprint: str | None = reply.get("system_fingerprint")
        self.calls = tuple(map(ToolCall.from_json, message.get("tool_calls") or ()))
        self.entries = _logprob_entries(choice.get("logprobs") or {})
        # No prompt has 0 tokens, so that stands for unknown. Gemini has thinking only in its total.
        self.prompt_tokens: int | None = usage.get("prompt_tokens") or None
        shown, total = usage.get("completion_tokens"), usage.get("total_tokens")
        rest = total - self.prompt_tokens if total and self.prompt_tokens else None
        self.generated_tokens: int | None = max(filter(None, (shown, rest)), default=None)
        hidden = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        self._hides_tokens = bool(hidden or (shown and rest and rest > shown + 1))
        reason = choice.get("finish_reason")
        finish = "refusal" if message.get("refusal") else _finish_of(reason)
        if finish is None or choice.get("error"):
            raise ServerFaultError(
                "failed", f"an unfinished reply ({choice.get('error') or reason})"
            )
        # Thinking that is neither shown nor counted can use up a small limit.
        may_be_empty = finish == "refusal" or (finish == "length" and max_tokens <= SHORT_LIMIT)
        if not (
            self.content or self.reasoning or self.calls or self.generated_tokens or may_be_empty
        ):
            raise ServerFaultError("failed", "a reply with no text and no tokens")
        is_at_cap = max_tokens in (shown or len(self.entries), self.generated_tokens)
        self.finish: FinishReason = "length" if finish == "eos" and is_at_cap else finish

    @property
    def shows_thinking(self) -> bool:
        is_silent = self.finish == "length" and not self.content
        return bool(self._hides_tokens or is_silent or self.reasoning or find_block(self.content))

    @property
    def ended_in_thinking(self) -> bool:
        """Whether it ended, within its limit, with thinking and no answer."""
        block = find_block(self.content)
        is_open = block.is_open(self.content) if block else self.reasoning and not self.content
        return self.finish == "eos" and bool(is_open)

    def as_reply(self, opening: str = "", *, has_tools: bool = False) -> Reply:
        """The completion as tokens, without the `opening` that the model was asked to write.

        The answer to a question with tools is one token: the text of a ToolReply.
        """
        pieces = self._pieces()
        if (has_tools or self.calls) and self.finish != "refusal":
            pieces = [(ToolReply(self.content, self.calls, self.reasoning).as_text(), None)]
        elif opening and self.finish != "refusal":
            pieces = [(_strip_opening(opening, "".join(text for text, _ in pieces)), None)]
        if self.finish == "eos" or not pieces:
            pieces.append(("", None))
        return Reply(
            [id_of(text) for text, _ in pieces],
            [probability(logprob) for _, logprob in pieces],
            self.finish,
            tokens=[text for text, _ in pieces],
            prompt_tokens=self.prompt_tokens,
            generated_tokens=self.generated_tokens,
        )

    def _pieces(self) -> list[_Piece]:
        """The thinking as one piece in a think block, then the answer's tokens if known."""
        closer = THINK.closer if self.content or self.finish != "length" else ""
        thought = [(THINK.opener + self.reasoning + closer, None)] if self.reasoning else []
        decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode
        listed = [
            (decode(bytes(each["bytes"])) if each.get("bytes") else each["token"], each["logprob"])
            for each in self.entries
        ]
        if self.finish != "length" and listed and not listed[-1][0]:
            listed.pop()
        return [*thought, *_align_logprobs(self.content, listed)]


def refusal_reply(message: str) -> Reply:
    """The reply for a question that the server declined with an error, which is its text."""
    reply = Reply([id_of(message)], [None], "refusal", tokens=[message])
    return replace(reply, prompt_tokens=0, generated_tokens=0)


def _finish_of(reason: object) -> FinishReason | None:
    """Look up the reason's first word. Gemini adds details, as in `content_filter: RECITATION`."""
    return _FINISHES.get(re.split(r"\W", str(reason).lower())[0])


def _content_and_reasoning(message: Any) -> tuple[str, str]:
    """Thinking comes in a field of its own or, from Mistral, among the content's parts."""
    content = message.get("content") or message.get("refusal") or ""
    reasoning = next(filter(None, map(message.get, ("reasoning_content", *_THINKING_PARTS))), "")
    if isinstance(content, list):
        thoughts = [part for part in content if part["type"] in _THINKING_PARTS]
        content = [part for part in content if part["type"] not in _THINKING_PARTS]
        reasoning = reasoning or thoughts
    return _text_of(content), _text_of(reasoning)


def _text_of(parts: Any) -> str:
    """The text of a string, of a part such as {"type": "text", "text": ...}, or of a list."""
    if isinstance(parts, dict):
        return _text_of(parts.get("text") or parts.get(parts.get("type")) or "")
    return parts if isinstance(parts, str) else "".join(map(_text_of, parts))


def _logprob_entries(logprobs: Any) -> list[Any]:
    """OpenAI's entry for each token, also where a provider such as Together gives lists."""
    if logprobs.get("content") or not logprobs.get("token_logprobs"):
        return logprobs.get("content") or []
    tokens = logprobs["tokens"]
    tops = logprobs.get("top_logprobs") or [None] * len(tokens)
    return [
        {
            "token": token,
            "logprob": logprob,
            "top_logprobs": [{"token": t, "logprob": p} for t, p in (top or {}).items()],
        }
        for token, logprob, top in zip(tokens, logprobs["token_logprobs"], tops, strict=True)
    ]


def _align_logprobs(content: str, listed: list[_Piece]) -> list[_Piece]:
    """Split the content into the listed tokens. Text that matches none has no logprob.

    Matching starts at the end, since some servers list the thinking's tokens first. Ollama loses or
    garbles the tokens of a split character.
    """
    pieces: list[_Piece] = []
    end, matched = len(content), 0
    for text, logprob in reversed(listed):
        # The first bytes of a character add no text.
        if text and not end:
            break
        start = content.rfind(text, max(0, end - len(text) - _LONGEST_GAP), end)
        gap = content[start + len(text) : end]
        if start >= 0 and not (gap and gap.isascii()):
            pieces += [*[(gap, None)] * bool(gap), (text, logprob)]
            end, matched = start, matched + len(text)
    if 2 * matched < len(content):
        return [(content, None)]
    return [*[(content[:end], None)] * bool(end), *reversed(pieces)]


def id_of(text: str) -> int:
    """A token id made from the text, so that equal tokens match across runs."""
    return zlib.crc32(text.encode()) >> 1


def _strip_opening(opening: str, text: str) -> str:
    """The text after the thinking and `opening`, which a chat model has to write itself."""
    if block := find_block(text):
        text = "" if block.is_open(text) else text.rpartition(block.closer)[2]
    label = re.escape(opening.rstrip(':" '))
    return re.sub(rf'(?is)\A(?:.{{0,200}}?{label}\W{{0,2}}:\**)?\s*["“]?', "", text, count=1)
