"""The model's own tokenizer: chat templates in, text from token ids out."""

import copy
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from jinja2 import TemplateError

from ppcv.core.engines.chat_request import ChatRequest, Message, Tools, with_thinking_switch
from ppcv.core.engines.hub import explain_hub_errors, import_transformers
from ppcv.core.engines.protocol import Prompt
from ppcv.core.engines.thinking import ThinkBlock, find_block
from ppcv.core.model.errors import InputError

__all__ = ["Message", "Tokenizer"]

_WORD_JOINER = "\u2060"
_REPLACEMENT = "\ufffd"
_LONGEST_CHARACTER = 4
_NEARBY = 8
_KEPT_CONTINUATIONS = 2048
_HELLO = [{"role": "user", "content": "Hello"}]
# Some templates print today's date, which would make each night a different prompt.
_TEMPLATE_DATE = datetime(2025, 1, 1)
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


class Tokenizer:
    """Renders and tokenises chats once, on our side, for every engine."""

    def __init__(self, name: str, *, revision: str | None = None) -> None:
        from tokenizers import Tokenizer as Backend

        self.name = name
        self._revision = revision
        with explain_hub_errors(name, what="tokenizer"):
            self._chat = import_transformers().AutoTokenizer.from_pretrained(
                name, revision=revision
            )
        if not hasattr(self._chat, "backend_tokenizer"):
            raise InputError(
                f"The tokenizer of '{name}' has no fast (tokenizer.json) form. "
                "Name one that has with --tokenizer."
            )
        # A private copy: transformers switches truncation and padding on its own.
        parts = json.loads(self._chat.backend_tokenizer.to_str())
        self._backend = Backend.from_str(json.dumps(parts | _splitting_rules(name, revision)))
        self._backend.no_truncation()
        self._backend.no_padding()
        added = self._backend.get_added_tokens_decoder()
        self._specials = {token_id: t.content for token_id, t in added.items() if t.special}
        controls = [t.content for t in added.values() if t.special or t.content[0] in "<["]
        self._control = re.compile("|".join(re.escape(c) for c in controls if c[1:]) or "(?!)")
        # The ids that start every text, where the server's differ from this tokenizer's.
        self._start: tuple[int, ...] | None = None
        self._anchor = self.encode_alone("a")
        self._anchor_length = len(self._decode(self._anchor))
        self._pieces: dict[int, str] = {}
        self._cached_continuation = lru_cache(_KEPT_CONTINUATIONS)(self._continue_text)
        self.adds_bos: bool = self.encode("a")[0] == self._chat.bos_token_id

    def encode(self, text: str) -> tuple[int, ...]:
        """Token ids as a text-only server would find them, special tokens added."""
        # Unlike `encode`, this works out no offsets and lets other threads run.
        if self._start is not None:
            return self._start + self.encode_alone(text)
        return tuple(self._backend.encode_batch_fast([text])[0].ids)

    def encode_alone(self, text: str) -> tuple[int, ...]:
        """Token ids without added special tokens."""
        return tuple(self._backend.encode_batch_fast([text], add_special_tokens=False)[0].ids)

    def encode_after(self, text: str) -> tuple[int, ...]:
        """Token ids of a text that continues another, so that SentencePiece adds no space."""
        lead = self.encode_alone("0")
        return self.encode_alone(f"0{text}")[len(lead) :]

    def with_bos_toggled(self) -> "Tokenizer":
        """A copy that adds the BOS token if this tokenizer does not, and the reverse.

        A server may differ from us: transformers 4 went by `add_bos_token`, and 5 by
        tokenizer.json.
        """
        other, bos = copy.copy(self), self._chat.bos_token_id
        other.adds_bos = bos is not None and not self.adds_bos
        other._start = (bos,) if other.adds_bos else ()
        return other

    def text_prompt(self, text: str) -> Prompt:
        return Prompt(text, self.encode(text))

    def chat_prompt(
        self,
        messages: Sequence[Message],
        *,
        opening: str = "",
        options: Mapping[str, Any] | None = None,
        thinking: bool | None = None,
        affinity: str = "",
        use_template: bool = True,
        tools: Tools = (),
    ) -> Prompt:
        """The chat up to an assistant turn whose answer starts with `opening`.

        `thinking` of None leaves that to the template. An opening leaves no room for it.
        Without a template, the prompt is the turns as written, with a blank line between them.
        With tools, the chat is left for the server to render.
        """
        if tools:
            return ChatRequest(messages, opening, options, thinking, tools).as_prompt(affinity)
        if not (use_template and self.has_chat_template):
            parts = [*(message["content"] for message in messages), *filter(None, [opening])]
            return self._prompt_with_one_bos("\n\n".join(parts), affinity)
        turns = [{**message, "content": self.defuse(message["content"])} for message in messages]
        if turns[0]["role"] == "system" and not self._has_system_role:
            system, first, *rest = turns
            turns = [{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest]
        try:
            text = self._render(
                turns, with_thinking_switch(options, False if opening else thinking)
            )
        except TemplateError as error:
            raise InputError(
                f"The chat template of '{self.name}' refuses the prompt: {error}. "
                "Change [prompts] in ppcv.toml."
            ) from error
        open_thought = ""
        if block := self.think_block:
            is_open = text.rstrip().endswith(block.opener)
            # If the template does not open the block, an opening alone skips the thinking.
            if (is_open or block.has_channels) if opening else thinking is False:
                text += block.skip(text)
            elif is_open:
                open_thought = block.opener
        return self._prompt_with_one_bos(text + opening, affinity, open_thought)

    @property
    def has_chat_template(self) -> bool:
        return bool(self._chat.chat_template)

    def thinks(self, options: Mapping[str, Any], thinking: bool | None) -> bool:
        """Whether a response to a chat with these options may begin with thinking."""
        if self.think_block is None or thinking is False:
            return False
        chat = self.chat_prompt(_HELLO, options=options, thinking=thinking)
        return bool(self.think_block.skip(chat.text))

    @cached_property
    def think_block(self) -> ThinkBlock | None:
        return find_block(self._template) if self._chat.chat_template else None

    def continuation_text(self, token_ids: Sequence[int]) -> str:
        """The text that these tokens add to a prompt, special tokens and leading space kept."""
        # Decoded alone, SentencePiece would drop the first token's space.
        return self._decode([*self._anchor, *token_ids])[self._anchor_length :]

    def continued(self, prompt: Prompt, prefix: tuple[int, ...]) -> tuple[str, bool]:
        """The prompt and prefix as one text, and whether a server would tokenise it otherwise."""
        if not prefix:
            return prompt.text, False
        # No token spans a special one, so only the prompt's ending counts. All variants share it.
        last = next(filter(self.is_special, reversed(prompt.token_ids)), None)
        start = 0 if last is None else max(0, prompt.text.rfind(self._specials[last]))
        added, is_retokenized = self._cached_continuation(prompt.text[start:], prefix)
        return prompt.text + added, is_retokenized

    def can_cut(self, token_ids: Sequence[int], end: int) -> bool:
        """Whether a server that takes text splits the tokens before `end` as in the whole.

        It would not in half a character, nor where two line breaks become one token at the end.
        """
        stretches = (token_ids[max(0, end - _NEARBY) : stop] for stop in (end, end + _NEARBY))
        cut, whole = (self.encode_after(self.continuation_text(each)) for each in stretches)
        return whole[: len(cut)] == cut

    def last_cut(self, token_ids: Sequence[int], end: int) -> int:
        """The last position up to `end` at which `can_cut` holds; `end` if none is near."""
        places = range(end, max(0, end - _NEARBY), -1)
        return next((place for place in places if self.can_cut(token_ids, place)), end)

    def response_text(self, token_ids: Sequence[int], *, has_ended: bool) -> str:
        """A response as its reader sees it: without the end-of-sequence token."""
        return self.continuation_text(token_ids[:-1] if has_ended else token_ids)

    def piece(self, token_id: int) -> str:
        """One token's text; part of a character reads as U+FFFD."""
        if token_id not in self._pieces:
            self._pieces[token_id] = self.continuation_text([token_id])
        return self._pieces[token_id]

    def pieces(self, token_ids: Sequence[int]) -> list[str]:
        """Each token's text, joining to the whole. A split character goes to its last token."""
        pieces = [self.piece(token_id) for token_id in token_ids]
        start = 0
        while start < len(pieces):
            end = start + 1
            if pieces[start].endswith(_REPLACEMENT):
                end = self._end_of_character(token_ids, start)
                whole = self.continuation_text(token_ids[start:end])
                pieces[start:end] = [""] * (end - start - 1) + [whole]
            start = end
        return pieces

    def ends_inside_character(self, token_ids: Sequence[int]) -> bool:
        return self.continuation_text(token_ids[-_LONGEST_CHARACTER:]).endswith(_REPLACEMENT)

    def is_special(self, token_id: int) -> bool:
        return token_id in self._specials

    @property
    def eos_token_id(self) -> int | None:
        token_id: int | None = self._chat.eos_token_id
        return token_id

    @cached_property
    def end_token_ids(self) -> frozenset[int]:
        """Every end-of-sequence token, and the one with which the template closes a response."""
        chat = [*_HELLO, {"role": "assistant", "content": "MARKER"}]
        try:
            after = (
                self._render(chat, {"add_generation_prompt": False}).partition("MARKER")[2].lstrip()
            )
        except TemplateError:
            after = ""
        closing = self.encode_alone(after)[:1]
        ends = {*filter(self.is_special, closing), self.eos_token_id, *self._configured_end_ids()}
        return frozenset(token_id for token_id in ends if token_id is not None)

    def _configured_end_ids(self) -> list[int | None]:
        """The end-of-sequence ids in generation_config.json, which many models lack."""
        with suppress(OSError):
            file = import_transformers().utils.cached_file(
                self.name, "generation_config.json", revision=self._revision
            )
            stated = json.loads(Path(file).read_bytes()).get("eos_token_id") if file else None
            return stated if isinstance(stated, list) else [stated]
        return []

    def _prompt_with_one_bos(self, text: str, affinity: str, open_thought: str = "") -> Prompt:
        """The text as a Prompt, less a leading BOS token that encoding would add again."""
        if self.adds_bos:
            text = text.removeprefix(self._chat.bos_token)
        return Prompt(text, self.encode(text), affinity, open_thought)

    def _continue_text(self, text: str, prefix: tuple[int, ...]) -> tuple[str, bool]:
        """The text that `prefix` adds, and whether the whole would be tokenised otherwise."""
        added = self.continuation_text(prefix)
        return added, self.encode(text + added) != self.encode(text) + prefix

    def _end_of_character(self, token_ids: Sequence[int], start: int) -> int:
        """The index after the token that completes the character begun at `start`."""
        # Byte-level tokens can straddle several characters in a row.
        last = min(len(token_ids), start + 4 * _LONGEST_CHARACTER)
        for end in range(start + 2, last + 1):
            if not self.continuation_text(token_ids[start:end]).endswith(_REPLACEMENT):
                return end
        return last

    def _decode(self, token_ids: Sequence[int]) -> str:
        text: str = self._backend.decode(list(token_ids), skip_special_tokens=False)
        return text

    def defuse(self, text: str) -> str:
        """Break up control tokens in a user's text with an invisible character."""
        return self._control.sub(lambda found: found[0][0] + _WORD_JOINER + found[0][1:], text)

    def _render(self, messages: Sequence[Message], options: Mapping[str, Any]) -> str:
        """The messages under the chat template, or "" if there is none."""
        if not self._chat.chat_template:
            return ""
        text: str = self._chat.apply_chat_template(
            list(messages),
            tokenize=False,
            **{"chat_template": self._template, "add_generation_prompt": True, **options},
        )
        return text

    @cached_property
    def _template(self) -> str:
        """The chat template, with a fixed date wherever it would insert today's."""
        # The date is written in, since transformers hands a template only plain data.
        return _TODAY.sub(
            lambda call: call[1] + _TEMPLATE_DATE.strftime(call[2]) + call[1],
            self._chat.get_chat_template(),
        )

    @cached_property
    def _has_system_role(self) -> bool:
        trial = [{"role": "system", "content": "MARKER"}, *_HELLO]
        try:
            return "MARKER" in self._render(trial, {})
        except TemplateError:
            return False


def _splitting_rules(name: str, revision: str | None) -> dict[str, Any]:
    """How the model's own tokenizer.json splits text, which is what TGI goes by.

    transformers 5 rebuilds these from the tokenizer's class, and so loses rules such as SmolLM2's
    for digits.
    """
    from huggingface_hub import try_to_load_from_cache

    file: object = Path(name) / "tokenizer.json"
    if not Path(name).is_dir():
        file = try_to_load_from_cache(name, "tokenizer.json", revision=revision)
    if not isinstance(file, str | Path) or not Path(file).is_file():
        return {}
    published = json.loads(Path(file).read_bytes())
    return {part: published.get(part) for part in ("normalizer", "pre_tokenizer", "decoder")}
