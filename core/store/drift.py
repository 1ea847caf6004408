"""A drift check's rows: the stored paths that go in, and the readings that come out."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ppcv.core.model.question import Question
from ppcv.core.model.trace import Attempt
from ppcv.core.store.attempts import read_attempts, with_token_lists
from ppcv.core.store.database import Database
from ppcv.core.store.rules import apply_rule
from ppcv.core.store.tables import Row, frame_of
from ppcv.core.store.traces import new_traces
from ppcv.core.store.views import read_sql

# The least and the most noise that may be assumed.
NoiseRange = tuple[float, float | None]


@dataclass(frozen=True)
class StoredPath:
    question: Question
    base: Attempt
    prompt_tokens: int
    # The night's own path, for a check that belongs to one.
    night: Attempt | None
    night_prompt_tokens: int | None


@dataclass(frozen=True)
class Reading:
    """One token, read twice."""

    token: str
    probability: float | None
    new_probability: float | None
    new_token: str | None


@dataclass(frozen=True)
class Measured:
    question_id: str
    other_input: str | None
    # The base's reading against today's, and two of today's.
    signal: Sequence[Reading] = ()
    noise: Sequence[Reading] = ()


def read_paths(database: Database, base: str, night: str | None, limit: int) -> list[StoredPath]:
    chosen = database.query(
        read_sql("drift/paths.sql"), {"base": base, "night": night, "limit": limit}
    )
    ids = [*chosen["attempt_id"], *chosen["night_attempt_id"].drop_nulls()]
    heads, tokens = (
        database.query(f"from store.{table} where attempt_id in (select unnest(?::uuid[]))", [ids])
        for table in ("attempts", "tokens")
    )
    found = {each.attempt_id: each for each in read_attempts(with_token_lists(heads, tokens))}
    rows = chosen["attempt_id", "prompt_tokens", "night_attempt_id", "night_prompt_tokens"].rows()
    return [
        StoredPath(trace.question, found[own], sent, found.get(nights), sent_at_night)
        for trace, (own, sent, nights, sent_at_night) in zip(new_traces(chosen), rows, strict=True)
    ]


def judged_rows(
    check_id: str,
    measured: Sequence[Measured],
    *,
    replicas: int = 1,
    noise: NoiseRange = (0, None),
) -> dict[str, pl.DataFrame]:
    """What was measured so far, with the verdict of sql/rules/drift_verdicts.sql on it."""
    questions, tokens, limits = [], [], {"least_noise": noise[0], "most_noise": noise[1]}
    for step, each in enumerate(measured):
        key = {"check_id": check_id, "question_id": each.question_id}
        questions.append(key | {"step": step, "other_input": each.other_input} | limits)
        tokens += [
            key | vars(reading) | {"is_noise": is_noise, "position": position}
            for is_noise, readings in ((False, each.signal), (True, each.noise))
            for position, reading in enumerate(readings)
        ]
    frames = {
        "drift_questions": frame_of("drift_questions", questions),
        "drift_tokens": frame_of("drift_tokens", tokens),
    }
    return frames | {"drift_verdicts": apply_rule("drift_verdicts", frames, replicas=replicas)}


def read_checks(database: Database, where: str, parameters: Sequence[object]) -> list[Row]:
    """Rows of drift_checks, the most changed first, with the tokens that moved most."""
    checks = database.query(
        f"from drift_checks where {where} order by is_changed desc, divergence desc, server",
        parameters,
    ).to_dicts()
    for check in checks:
        moved = database.query(read_sql("drift/moved.sql"), {"check_id": check["check_id"]})
        check["moved"] = moved.to_dicts()
    return checks
