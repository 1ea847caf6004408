"""Attempts as rows, and back."""

from collections.abc import Iterable, Sequence

import polars as pl

from ppcv.core.model.trace import Attempt
from ppcv.core.store.database import Database
from ppcv.core.store.tables import frame_of, schema_of

TOKEN_COLUMNS = ("token_id", "token", "probability", "top_token_id", "top_token", "top_probability")


def attempt_frames(attempts: Iterable[Attempt]) -> dict[str, pl.DataFrame]:
    """Attempts as rows of the tables `attempts` and `tokens`."""
    attempts = list(attempts)
    columns: dict[str, list[object]] = {name: [] for name in schema_of("tokens")}
    for attempt in attempts:
        count = len(attempt.token_ids)
        columns["attempt_id"] += [attempt.attempt_id] * count
        columns["token_index"] += range(count)
        columns["token_id"] += attempt.token_ids
        columns["token"] += attempt.tokens
        columns["probability"] += attempt.probabilities
        columns["top_token_id"] += attempt.top_token_ids or [None] * count
        columns["top_token"] += attempt.top_tokens or [None] * count
        columns["top_probability"] += attempt.top_probabilities or [None] * count
    heads = ({name: getattr(a, name) for name in schema_of("attempts")} for a in attempts)
    return {
        "attempts": frame_of("attempts", heads),
        "tokens": pl.DataFrame(columns, schema=schema_of("tokens")),
    }


def with_token_lists(attempts: pl.DataFrame, tokens: pl.DataFrame) -> pl.DataFrame:
    """One row per attempt, as `read_attempts` takes it."""
    lists = tokens.group_by("attempt_id").agg(pl.col(TOKEN_COLUMNS).sort_by("token_index"))
    return attempts.join(lists, on="attempt_id")


def attempts_by_id(database: Database, ids: Sequence[str]) -> dict[str, Attempt]:
    """Read these attempts with their tokens."""
    wanted = "where attempt_id in (select unnest(?::uuid[]))"
    with database.read():
        heads = database.query(f"from store.attempts {wanted}", [ids])
        tokens = database.query(f"from store.tokens {wanted}", [ids])
    return {each.attempt_id: each for each in read_attempts(with_token_lists(heads, tokens))}


def read_attempts(frame: pl.DataFrame) -> list[Attempt]:
    """The attempts in a frame that `with_token_lists` made."""
    attempts = []
    for row in frame.iter_rows(named=True):
        has_top = row["top_token_id"][0] is not None
        attempts.append(
            Attempt(
                **{name: row[name] for name in schema_of("attempts")},
                token_ids=row["token_id"],
                tokens=row["token"],
                probabilities=row["probability"],
                top_token_ids=row["top_token_id"] if has_top else None,
                top_tokens=row["top_token"] if has_top else None,
                top_probabilities=row["top_probability"] if has_top else None,
            )
        )
    return attempts
