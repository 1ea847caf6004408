"""Content hashes and ids. Hashes are stored, so they must never depend on the process."""

import hashlib
import itertools
import json
import secrets
import time
from collections.abc import Iterator, Sequence
from typing import Any

_RUN_ID_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"


def content_key(*parts: Any) -> str:
    """A hash of these JSON values."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def question_key(text: str, choices: Sequence[str] | None, *context: Any) -> str:
    """A hash of what a question asks, whatever its id, file, kind or gold."""
    return content_key(text, list(choices or ()), *(context if any(context) else ()))


def derive_seed(*parts: Any) -> int:
    """A 31-bit seed that depends only on these values."""
    return int(content_key(*parts)[:8], 16) >> 1


def new_attempt_id() -> str:
    """A UUID that sorts by time, so that DuckDB can skip the tokens of other runs."""
    digits = f"{time.time_ns():016x}{secrets.token_hex(8)}"
    return "-".join(digits[a:b] for a, b in ((0, 8), (8, 12), (12, 16), (16, 20), (20, 32)))


def new_run_id() -> str:
    return next(new_run_ids())


def new_run_ids() -> Iterator[str]:
    """Endless ids of eight characters. They sort by time, so DuckDB can skip other runs' rows."""
    for number in itertools.count(int(time.time() * 256)):
        yield "".join(_RUN_ID_ALPHABET[(number >> shift) & 31] for shift in range(35, -1, -5))


def following_night(night: str) -> str:
    """The next name on the same date: 2030-01-15, 2030-01-15.2, 2030-01-15.3."""
    day, _, number = night.partition(".")
    return f"{day}.{int(number or 1) + 1}"
