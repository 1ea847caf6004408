"""Keeping keys out of the free-form settings, which are stored and shown as they are typed."""

import re
from typing import Any

# A URL with a login, as a CI system's URL of its repository has, or a well-known kind of key.
_SECRET_VALUE = re.compile(
    r"https?://[^/\s]+@|://[^/\s]*:[^/\s]*@|\b(?:sk-[\w-]*|hf_|gh[pos]_)[^\W_]{24}"
)
# Not every "token" or "key": a chat template takes `bos_token`, and a label may be `issue_key`.
_SECRET_NAME = re.compile(
    r"token|(.*[\W_])?(password|secret|authorization"
    r"|(api|access|auth|secret|hf|github)[\W_]?(key|token))",
    re.IGNORECASE,
)


def refuse_secrets(table: dict[str, Any]) -> dict[str, Any]:
    """Return the table, or raise ValueError if a name or a value in it looks like a secret's."""
    if _has_secret(table):
        raise ValueError(
            "must not hold a password or key, since it is stored and shown. Put a server's key in "
            "PPCV_API_KEY or extra_body"
        )
    return table


def _has_secret(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_SECRET_NAME.fullmatch, map(str, value))) or _has_secret([*value.values()])
    if isinstance(value, list):
        return any(map(_has_secret, value))
    return isinstance(value, str) and bool(_SECRET_VALUE.search(value))
