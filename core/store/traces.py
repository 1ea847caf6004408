"""Converting traces to the store's rows and back, and applying the SQL rules to them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import polars as pl

from ppcv.core.model import trace as records
from ppcv.core.model.method import PATH, Method
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import DECIDE, PROBE, STAGES
from ppcv.core.model.trace import Trace, TraceId
from ppcv.core.store.attempts import attempt_frames
from ppcv.core.store.database import Database
from ppcv.core.store.methods import method_rows
from ppcv.core.store.questions import new_traces
from ppcv.core.store.rules import apply_rule
from ppcv.core.store.tables import DECISIONS, EVIDENCE, frame_of, schema_of

# Each table is also the name of the trace's field that holds its records.
RECORDS: dict[str, type[Any]] = {
    "calls": records.Call,
    "paraphrases": records.Paraphrase,
    "weights": records.Weight,
    "forks": records.Fork,
    "candidates": records.Candidate,
    "responses": records.Response,
    "equal_answers": records.EqualAnswers,
    "failures": records.Failure,
}
_ID = ["run_id", "question_id"]
_PARENT_QUESTIONS = """
select
    questions.* exclude (gold, file_gold, is_excluded, correction),
    questions.file_gold as gold,
    given.paraphrases
from store.questions
left join (
    select question_id, list(text order by attempt) as paraphrases
    from store.paraphrases
    where run_id = $run_id and source = 'file'
    group by question_id
) as given using (question_id)
where run_id = $run_id
order by ordinal
"""


def read_parent_questions(database: Database, run_id: str) -> pl.DataFrame:
    """A run's finished questions as their file had them, before any correction."""
    return database.query(_PARENT_QUESTIONS, {"run_id": run_id})


def read_traces(database: Database, run_id: str, questions: pl.DataFrame) -> list[Trace]:
    """The traces of these questions as a run stored them, without tokens or scores."""
    limits = questions.select("fork_limit", "is_over_budget").iter_rows()
    traces = [
        replace(trace, fork_limit=fork_limit, is_over_budget=is_over_budget)
        for trace, (fork_limit, is_over_budget) in zip(new_traces(questions), limits, strict=True)
    ]
    own_run_id = traces[0].run_id if traces else ""
    with database.read() as connection:
        for table in RECORDS:
            rows = connection.sql(
                f"select * {'replace (true as is_cached)' * (table == 'calls')} from store.{table}"
                " where run_id = ? and question_id in (select unnest(?::varchar[])) order by rowid",
                params=[run_id, questions["question_id"].to_list()],
            ).pl()
            # Those of `ppcv explain` are stored under the run, but are no part of it.
            rows = rows.filter(pl.col("stage") != "explain") if table == "calls" else rows
            # The traces may be a rerun's, and it scores the responses anew.
            rows = rows.drop("scores", strict=False).with_columns(run_id=pl.lit(own_run_id))
            traces = _with_records(traces, table, rows)
    return traces


def read_rows(database: Database, run_id: str, *, questions: int) -> dict[str, pl.DataFrame]:
    """The stored rows of a run's first `questions` questions, by table."""
    own = "run_id = $run_id"
    first = f"select question_id from store.questions where {own} and ordinal < {questions}"
    wanted = dict.fromkeys((*EVIDENCE, *DECISIONS), f"{own} and question_id in ({first})")
    wanted["runs"] = wanted["methods"] = own
    with database.read() as connection:
        return {
            table: connection.sql(
                f"from store.{table} where {which}", params={"run_id": run_id}
            ).pl()
            for table, which in wanted.items()
        }


def with_weights(traces: Sequence[Trace], settings: Settings) -> list[Trace]:
    """The traces with their paraphrases' weights, from sql/rules/weights.sql."""
    return _with_records(traces, "weights", _weights(record_frame("paraphrases", traces), settings))


def with_forks(traces: Sequence[Trace], settings: Settings) -> list[Trace]:
    """The traces with their critical tokens, from sql/rules/forks.sql."""
    probes = {attempt.attempt_id: attempt for trace in traces for attempt in trace.probes}
    frames = {
        "questions": _progress(traces),
        # A method that probes for itself is charged for those calls.
        "calls": record_frame("calls", traces).with_columns(stage=pl.lit(PROBE.name)),
        "tokens": attempt_frames(probes.values())["tokens"],
    }
    forks = apply_rule("forks", frames, critical_tokens=settings.critical_tokens)
    return _with_records(traces, "forks", forks)


def decided_rows(
    questions: pl.DataFrame,
    traces: Sequence[Trace],
    settings: Settings,
    methods: Sequence[Method],
) -> dict[str, pl.DataFrame]:
    """The rows to store for graded traces, by table, including what the SQL rules decide."""
    progress = _progress(traces)
    listed = questions.drop(set(progress.columns) - set(_ID), strict=False)
    frames = {table: record_frame(table, traces) for table in RECORDS}
    frames["questions"] = frame_of("questions", listed.join(progress, _ID).to_dicts())
    # A baseline that shares a call with PPCV did not make the model compute it again.
    frames["calls"] = frames["calls"].with_columns(
        is_cached=pl.col("is_cached") | ~pl.col("attempt_id").is_first_distinct().over("run_id")
    )
    frames["weights"] = _weights(frames["paraphrases"], settings)
    has_branches = frames["candidates"].height
    frames["branch_scores"] = (
        apply_rule("branch_scores", frames) if has_branches else frame_of("branch_scores")
    )
    frames["verdicts"] = _verdicts(frames, methods, has_scorer=bool(settings.scorer))
    return frames


def rule_verdicts(
    name: str, frames: Mapping[str, pl.DataFrame], picks: Sequence[Trace], *, has_scorer: bool
) -> pl.DataFrame:
    """The rows of `verdicts` for a user's rule. Each trace holds only the response that it picked.

    The rule may have read anything, so it is charged for every call, and fails with any stage.
    """
    method = Method("rule", tuple(STAGES.values()), PATH)
    own_name, failures = pl.lit(method.name), record_frame("failures", picks)
    is_own = pl.col("stage") == DECIDE.name
    own = {
        "responses": record_frame("responses", picks).with_columns(method=own_name),
        "calls": frames["calls"].unique([*_ID, "attempt_id"]).with_columns(stage=own_name),
        "failures": failures.with_columns(method=pl.when(~is_own).then("method")),
    }
    verdicts = _verdicts({**frames, **own}, [method], has_scorer=has_scorer)
    return verdicts.with_columns(method=pl.lit(name))


def _verdicts(
    frames: Mapping[str, pl.DataFrame], methods: Sequence[Method], *, has_scorer: bool
) -> pl.DataFrame:
    """Each method's result on each question, from sql/rules/verdicts.sql."""
    runs = frames["questions"].select("run_id").unique()
    traits = method_rows(methods, main="").drop("run_id").join(runs, how="cross")
    return apply_rule("verdicts", {**frames, "methods": traits}, methods, has_scorer=has_scorer)


def _weights(paraphrases: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The paraphrases' weights, from sql/rules/weights.sql."""
    if paraphrases.is_empty():
        return frame_of("weights")
    return apply_rule(
        "weights",
        {"paraphrases": paraphrases},
        weight_lambda=settings.weight_lambda,
        is_authors=settings.tie_weights == "authors",
    )


def record_frame(table: str, traces: Sequence[Trace]) -> pl.DataFrame:
    """The traces' records of one kind, as rows of their table."""
    own = [(trace, record) for trace in traces for record in getattr(trace, table)]
    schema = schema_of(table)
    columns = {n: [getattr(record, n) for _, record in own] for n in schema if n not in _ID}
    if "scores" in columns:
        columns["scores"] = [[s._asdict() for s in scores] or None for scores in columns["scores"]]
    columns["run_id"] = [trace.run_id for trace, _ in own]
    columns["question_id"] = [trace.question.question_id for trace, _ in own]
    return pl.DataFrame(columns, schema=schema)


def _progress(traces: Sequence[Trace]) -> pl.DataFrame:
    """The columns of the table `questions` that the stages fill in."""
    rows = [
        (
            *(*trace.id, trace.fork_limit, trace.is_over_budget, trace.is_scored),
            *next(((failure.stage, failure.error) for failure in trace.failures), (None, None)),
        )
        for trace in traces
    ]
    names = (*_ID, "fork_limit", "is_over_budget", "is_scored", "error_stage", "error")
    return pl.DataFrame(rows, {name: schema_of("questions")[name] for name in names}, orient="row")


def _with_records(traces: Sequence[Trace], table: str, rows: pl.DataFrame) -> list[Trace]:
    """The traces with these rows of a table as their records of that kind."""
    record = RECORDS[table]
    names = [field.name for field in fields(record) if field.name in rows.columns]
    found: dict[TraceId, list[Any]] = defaultdict(list)
    for run_id, question_id, *values in rows.select(*_ID, *names).rows():
        found[run_id, question_id].append(record(**dict(zip(names, values, strict=True))))
    changes: dict[TraceId, Any] = {trace_id: tuple(own) for trace_id, own in found.items()}
    return [replace(trace, **{table: changes.get(trace.id, ())}) for trace in traces]
