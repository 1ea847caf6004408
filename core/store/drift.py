"""A drift check's rows: the stored paths that go in, and the readings that come out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from ppcv.core.model.question import Question
from ppcv.core.model.trace import Attempt
from ppcv.core.store.attempts import read_attempts, with_token_lists
from ppcv.core.store.database import Database
from ppcv.core.store.questions import question_of
from ppcv.core.store.rules import apply_rule
from ppcv.core.store.tables import Row, frame_of
from ppcv.core.store.views import read_sql


@dataclass(frozen=True)
class StoredPath:
    question: Question
    base: Attempt
    prompt_tokens: int
    # How many different questions its run has.
    base_questions: int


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
    # The base's path against each of today's readings of it, and two of today's against each other.
    signals: list[Sequence[Reading]] = field(default_factory=list)
    noise: Sequence[Reading] = ()


def attempts_by_id(database: Database, ids: Sequence[str]) -> dict[str, Attempt]:
    heads, tokens = (
        database.query(f"from store.{table} where attempt_id in (select unnest(?::uuid[]))", [ids])
        for table in ("attempts", "tokens")
    )
    return {each.attempt_id: each for each in read_attempts(with_token_lists(heads, tokens))}


def read_paths(database: Database, base: str, night: str | None, limit: int) -> list[StoredPath]:
    wanted = {"base": base, "night": night, "limit": limit}
    rows = database.query(read_sql("drift/paths.sql"), wanted).to_dicts()
    found = attempts_by_id(database, [row["attempt_id"] for row in rows])
    return [
        StoredPath(question_of(r), found[r["attempt_id"]], r["prompt_tokens"], r["base_questions"])
        for r in rows
    ]


def judged_rows(
    check: Row, measured: Sequence[Measured], *, replicas: int = 1, noise: float = 0
) -> dict[str, pl.DataFrame]:
    """A check and what it has measured so far, with what the rules in sql/rules make of it."""
    questions, tokens = [], []
    for step, each in enumerate(measured):
        key = {"check_id": check["check_id"], "question_id": each.question_id}
        own = {"step": step, "other_input": each.other_input, "least_noise": noise}
        questions.append(key | own)
        for is_noise, paths in ((False, each.signals), (True, [each.noise])):
            tokens += [
                key | vars(token) | {"is_noise": is_noise, "reading": reading, "position": position}
                for reading, path in enumerate(paths)
                for position, token in enumerate(path)
            ]
    rows = {"drift_checks": [check], "drift_questions": questions, "drift_tokens": tokens}
    frames = {table: frame_of(table, each) for table, each in rows.items()}
    rules = ("drift_questions", "drift_verdicts")
    return frames | {rule: apply_rule(rule, frames, replicas=replicas) for rule in rules}


def read_checks(database: Database, where: str, parameters: Sequence[object]) -> list[Row]:
    """Rows of drift_checks, the most changed first, with the tokens that moved most."""
    worst_first = "list_position(['changed', 'inconclusive'], status), divergence desc, server"
    query = f"from drift_checks where {where} order by {worst_first}"
    checks = database.query(query, parameters).to_dicts()
    for check in checks:
        moved = database.query(read_sql("drift/moved.sql"), {"check_id": check["check_id"]})
        check["moved"] = moved.to_dicts()
    return checks
