"""Prompts for a chat endpoint, which applies its own template."""

from collections.abc import Mapping, Sequence
from typing import Any

from ppcv.core.engines.chat_request import ChatRequest, Message, Tools
from ppcv.core.engines.protocol import Prompt
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError


class ChatPrompts(Tokenizer):
    """Stands in for a tokenizer. A prompt's text is the chat as JSON, and its ids those bytes."""

    def __init__(self, name: str) -> None:
        self.name = name
        # The model thinks unasked, and stops when told to.
        self.can_stop_thinking = False
        self.thinks_in_this_run = False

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
        tools: Tools = (),
    ) -> Prompt:
        if not use_template:
            raise InputError(
                "A chat endpoint applies its own chat template. Take chat = false out of "
                "ppcv.toml, or give --server TGI, vLLM, SGLang or llama-server with --tokenizer."
            )
        thinking = self.switch(False if opening else thinking)
        return ChatRequest(messages, opening, options, thinking, tools).as_prompt(affinity)

    def switch(self, thinking: bool | None) -> bool | None:
        """The thinking switch to send. It is left out where an endpoint may refuse "off"."""
        return None if thinking is False and not self.can_stop_thinking else thinking

    @property
    def has_chat_template(self) -> bool:
        return True

    def defuse(self, text: str) -> str:
        return text

    def thinks(self, options: Mapping[str, Any], thinking: bool | None) -> bool:
        return self.thinks_in_this_run
