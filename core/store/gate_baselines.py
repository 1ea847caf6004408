"""The stored runs that nights are gated against, and which of them hold a set's questions."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import polars as pl

from ppcv.core.model.check import Role
from ppcv.core.store.database import Database
from ppcv.core.store.views import read_sql

# Each set's question keys, by the set's name.
QuestionKeys = Mapping[str, Collection[str]]


class ReferenceRun(NamedTuple):
    """A run that an entry can be compared with. See sql/shared/reference_runs.sql."""

    entry: str
    run_id: str
    role: Role = "baseline"
    heir: str | None = None
    # The run's, by which a model is recognised under another name.
    settings: Mapping[str, Any] = MappingProxyType({})


def list_baselines(database: Database) -> pl.DataFrame:
    """The accepted runs, with a column of accuracies for each plain or main method."""
    return database.query(read_sql("baselines/baselines.sql")).pivot("method", values="accuracy")


def reference_runs(database: Database) -> list[ReferenceRun]:
    """Those of every suite, in order of preference."""
    rows = database.query(
        "select own.suite_entry, run_id, role, heir, settings"
        " from shared.reference_runs as own inner join store.runs using (run_id) order by position"
    ).rows()
    return [ReferenceRun(*row)._replace(settings=json.loads(row[-1])) for row in rows]


def change_reference_runs(
    database: Database, *, add: Sequence[ReferenceRun], drop: Sequence[ReferenceRun] = ()
) -> None:
    """Drop and add in one transaction."""
    schema = dict.fromkeys(("suite_entry", "run_id", "role"), pl.String)
    with database.write() as connection:
        for name, runs in (("dropped", drop), ("added", add)):
            rows = [(run.entry, run.run_id, run.role) for run in runs]
            connection.register(name, pl.DataFrame(rows, schema, orient="row").to_arrow())
        connection.execute(
            "update store.gate_baselines as own set role = 'replaced' from dropped where"
            " (own.suite_entry, own.run_id, own.role)"
            " = (dropped.suite_entry, dropped.run_id, dropped.role);"
            "insert into store.gate_baselines by name select *, now() as set_at from added"
        )


def base_runs_by_set(
    database: Database, asked: QuestionKeys, candidates: Sequence[tuple[str, str]]
) -> dict[str, list[str | None]]:
    """For each set, the runs that hold its questions, and None last if some are in no run.

    `candidates` are pairs of a set's name and a run's id, in order of preference.
    """
    parameters = {
        "set_names": [name for name, _ in candidates],
        "run_ids": [run_id for _, run_id in candidates],
    }
    found = defaultdict(list)
    for name, run_id in _query_questions(database, "pairing", asked, parameters):
        found[name].append(run_id)
    return dict(found)


def overlapping_runs(database: Database, asked: QuestionKeys, run_ids: Sequence[str]) -> set[str]:
    """Those of these runs that are largely about these questions."""
    rows = _query_questions(database, "overlapping", asked, {"run_ids": run_ids})
    return {run_id for (run_id,) in rows}


def question_keys(database: Database, run_ids: Sequence[str]) -> dict[str, list[str]]:
    """The keys of each run's finished questions, by the run's id."""
    query = (
        "select run_id, list(question_key) from store.questions"
        " where list_contains(?::varchar[], run_id) group by run_id"
    )
    return {run_id: [] for run_id in run_ids} | dict(database.query(query, [run_ids]).rows())


def slices_by_question(database: Database, run_ids: Sequence[str]) -> dict[str, list[str]]:
    """The gated slices of these runs that hold each question, by the question's key."""
    query = (
        "select question_key, list_sort(list(distinct column_name || '=' || value))"
        " from shared.question_slices inner join store.questions using (run_id, question_id)"
        " where list_contains(?::varchar[], run_id) and not is_gold group by question_key"
    )
    return dict(database.query(query, [run_ids]).rows())


def _query_questions(
    database: Database, name: str, asked: QuestionKeys, parameters: Mapping[str, Sequence[str]]
) -> list[tuple[Any, ...]]:
    """Run a file of sql/baselines that reads the table `asked`."""
    rows = {(set_name, key) for set_name, keys in asked.items() for key in keys}
    schema = {"set_name": pl.String, "question_key": pl.String}
    with database.read() as connection:
        connection.register("asked", pl.DataFrame(list(rows), schema, orient="row").to_arrow())
        return connection.execute(read_sql(f"baselines/{name}.sql"), parameters).fetchall()
