"""A question given as the messages of a chat."""

from typing import Any, NamedTuple

from ppcv.core.datasets.cells import cell_text, parse_collection
from ppcv.core.datasets.table import Row, listed, quoted
from ppcv.core.model.question import Turn

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model", "bot", "ai"), "assistant"),
}


class Chat(NamedTuple):
    asked: Any
    system: str = ""
    earlier: tuple[Turn, ...] = ()
    # The assistant's answer to what is asked. It is never sent.
    reply: str = ""
    # The tool calls in that answer. None if the chat has no answer.
    calls: Any = None


def read_chat(value: Any, row: Row) -> Chat:
    """Split a list of messages at the user's last one, or with none at the last system message.

    Any other value is returned as `asked`.
    """
    is_spelled = isinstance(value, str) and value.startswith("[")
    messages = parse_collection(value) if is_spelled else value
    if isinstance(messages, list) and messages and all(isinstance(m, list) for m in messages):
        # BFCL has a list of messages for each of the user's turns.
        if len(messages) > 1 and any(map(_role_of, messages[0])):
            raise row.error("the question has several turns to answer. Keep rows of one turn.")
        messages = messages[0]
    if not (messages and isinstance(messages, list) and all(map(_role_of, messages))):
        return Chat(value)
    roles = [_ROLES.get(_role_of(message)) for message in messages]
    asker = "user" if "user" in roles else "system"
    if asker not in roles:
        found = listed(dict.fromkeys(map(_role_of, messages)))
        raise row.error(f"the chat has no message of the role 'user', only {found}. Add one.")
    last = len(roles) - 1 - roles[::-1].index(asker)
    first = next((at for at in range(last) if roles[at] != "system"), last)
    answer = next((at for at in range(last, len(roles)) if roles[at] == "assistant"), None)
    calls = None if answer is None else _tool_calls(messages[answer])
    # What follows a call, such as the tool's result, is no part of the question or its gold.
    turns = [_read_message(message, row) for message in messages[: answer if calls else None]]
    system = [t.content for t in turns[:first] + turns[last + 1 :] if t.role == "system"]
    replies = [turn.content for turn in turns[last + 1 :] if turn.role == "assistant"]
    earlier = tuple(turns[first:last])
    return Chat(turns[last].content, "\n\n".join(system), earlier, "\n".join(replies), calls)


def _tool_calls(message: dict[str, Any]) -> Any:
    return message.get("tool_calls") or message.get("function_call") or []


def _read_message(message: dict[str, Any], row: Row) -> Turn:
    if (role := _role_of(message)) not in _ROLES or _tool_calls(message):
        raise row.error(
            f"the chat has a message of the role {quoted(role)} that cannot be sent. "
            "Before the question, keep to the text of system, user and assistant messages."
        )
    content = message.get("content", message.get("value", message.get("text")))
    parts = content if isinstance(content, list) else [cell_text(content, row, "message")]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    if not all(isinstance(text, str) for text in texts):
        raise row.error("a message has a part that is not text, such as an image. Remove it.")
    return Turn(_ROLES[role], cell_text("\n".join(map(str, texts)), row, "message"))


def _role_of(message: Any) -> str:
    role = isinstance(message, dict) and (message.get("role") or message.get("from"))
    return str(role or "").strip().lower()
