"""A chat that the server renders itself, carried as the text of a Prompt."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from ppcv.core.engines.protocol import Prompt

Message = dict[str, Any]
# In OpenAI's layout.
Tools = Sequence[Mapping[str, Any]]


class ChatRequest(NamedTuple):
    messages: Sequence[Message]
    # What the response is meant to begin with.
    opening: str
    # For the chat template.
    options: Mapping[str, Any] | None
    thinking: bool | None
    tools: Tools = ()

    @classmethod
    def from_prompt(cls, prompt: Prompt) -> Self:
        return cls(**json.loads(prompt.text))

    def as_prompt(self, affinity: str) -> Prompt:
        chat = self._asdict()
        tools = chat.pop("tools")
        text = json.dumps(chat, sort_keys=True, default=str)
        if tools:
            # Unsorted: the model reads a tool's parameters in their author's order.
            text = json.dumps(json.loads(text) | {"tools": tools})
        return Prompt(text, tuple(text.encode()), affinity, is_chat=True, has_tools=bool(tools))


def with_thinking_switch(
    options: Mapping[str, Any] | None, thinking: bool | None
) -> dict[str, Any]:
    """A chat template's options with thinking switched, under both names that templates use."""
    switch = {} if thinking is None else {"enable_thinking": thinking, "thinking": thinking}
    return {**(options or {}), **switch}
