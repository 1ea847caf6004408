"""A question given as the messages of a chat."""

from typing import Any

from ppcv.core.datasets.cells import parse_collection
from ppcv.core.datasets.table import Row

_USERS = ("user", "human")


def as_messages(value: Any) -> list[dict[str, Any]]:
    """The messages in a cell, or none if it holds something else."""
    if isinstance(value, str) and value.startswith("[{"):
        value = parse_collection(value)
    is_chat = isinstance(value, list) and all(
        isinstance(message, dict) and _role(message) for message in value
    )
    return value if is_chat else []


def asked(messages: list[dict[str, Any]], row: Row) -> Any:
    """The user's last message or, in a chat of instructions alone, the last of those."""
    own = [message for message in messages if _role(message) in _USERS]
    last = (own or [m for m in messages if _role(m) == "system"] or [{}])[-1]
    content = last.get("content", last.get("value"))
    if not isinstance(content, list):
        return content
    texts = [part.get("text") if isinstance(part, dict) else part for part in content]
    if not all(isinstance(text, str) for text in texts):
        raise row.error("the question has a part that is not text, such as an image. Remove it.")
    return "\n".join(map(str, texts))


def _role(message: dict[str, Any]) -> str:
    return str(message.get("role") or message.get("from") or "").lower()
