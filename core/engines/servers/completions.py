"""Reading a chat completion. Only the endings that are known to be good count as finished."""

import codecs
import re
import zlib
from typing import Any

from ppcv.core.engines.protocol import Reply
from ppcv.core.engines.servers.faults import ServerFaultError
from ppcv.core.engines.servers.logprobs import probability
from ppcv.core.engines.thinking import THINK, find_block
from ppcv.core.model.trace import FinishReason

_Piece = tuple[str, float | None]

# The limit of a call that needs only a reply's start.
SHORT_LIMIT = 16
_LONGEST_GAP = 16
_FINISHES: dict[str, FinishReason] = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "eos"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
    "model_context_window_exceeded": "length",
    **dict.fromkeys(("content_filter", "refusal", "safety", "recitation"), "refusal"),
}


class Completion:
    """Raises ServerFaultError for a reply that is neither finished, cut by a limit, nor refused."""

    def __init__(self, reply: Any, max_tokens: int) -> None:
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        message = choice.get("message") or {}
        content = message.get("content") or message.get("refusal") or ""
        if not isinstance(content, str):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        self.content: str = content
        self.reasoning = str(message.get("reasoning_content") or message.get("reasoning") or "")
        self.entries: list[Any] = (choice.get("logprobs") or {}).get("content") or []
        # No prompt has 0 tokens, so that stands for unknown. Gemini has thinking only in its total.
        self.prompt_tokens: int | None = usage.get("prompt_tokens") or None
        shown, total = usage.get("completion_tokens"), usage.get("total_tokens")
        rest = total - self.prompt_tokens if total and self.prompt_tokens else None
        self.generated_tokens: int | None = max(filter(None, (shown, rest)), default=None)
        hidden = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        self._hides_tokens = bool(hidden or (shown and rest and rest > shown + 1))
        reason = choice.get("finish_reason")
        finish = "refusal" if message.get("refusal") else _FINISHES.get(str(reason).lower())
        if finish is None or choice.get("error"):
            raise ServerFaultError(
                "failed", f"an unfinished reply ({choice.get('error') or reason})"
            )
        # Thinking that is neither shown nor counted can use up a small limit.
        may_be_empty = finish == "refusal" or (finish == "length" and max_tokens <= SHORT_LIMIT)
        if not (content or self.reasoning or self.generated_tokens or may_be_empty):
            raise ServerFaultError("failed", "a reply with no text and no tokens")
        is_at_cap = max_tokens in (shown or len(self.entries), self.generated_tokens)
        self.finish: FinishReason = "length" if finish == "eos" and is_at_cap else finish

    @property
    def shows_thinking(self) -> bool:
        is_silent = self.finish == "length" and not self.content
        return bool(self._hides_tokens or is_silent or self.reasoning or find_block(self.content))

    def as_reply(self, opening: str) -> Reply:
        """The completion as tokens, without the `opening` that the model was asked to write."""
        pieces = self._pieces()
        if opening and self.finish != "refusal":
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
