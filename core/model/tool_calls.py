"""The response to a question with tools: the server's parsed message, stored as one JSON text."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, Self


class ToolCall(NamedTuple):
    name: str
    # JSON text, as the server gave it. It may be invalid.
    arguments: str

    @classmethod
    def from_json(cls, call: Mapping[str, Any]) -> Self:
        """Read an entry of `tool_calls`. Some servers give the arguments as an object, not text."""
        function = call.get("function") or call
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            arguments = json.dumps({} if arguments is None else arguments, ensure_ascii=False)
        return cls(str(function.get("name") or ""), arguments)


class ToolReply(NamedTuple):
    """A call that the server did not parse stays in `content`, and is not among `calls`."""

    content: str
    calls: tuple[ToolCall, ...]
    reasoning: str = ""

    def as_text(self) -> str:
        message = {"content": self.content, "tool_calls": [call._asdict() for call in self.calls]}
        reasoning = {"reasoning": self.reasoning} if self.reasoning else {}
        return json.dumps(message | reasoning, ensure_ascii=False)

    @classmethod
    def from_text(cls, text: str) -> Self | None:
        """Read what `as_text` wrote, or OpenAI's assistant message. None for any other text."""
        try:
            message = json.loads(text)
        except (ValueError, RecursionError):
            return None
        if not isinstance(message, dict) or not message.keys() & {"content", "tool_calls"}:
            return None
        try:
            calls = tuple(map(ToolCall.from_json, message.get("tool_calls") or ()))
        except (AttributeError, TypeError):
            return None
        return cls(str(message.get("content") or ""), calls, str(message.get("reasoning") or ""))
