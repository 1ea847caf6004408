"""Scoring a stored run's responses again as another run was scored, so that the two compare."""

from contextlib import closing
from dataclasses import replace

import polars as pl

from ppcv.core.model.errors import InputError
from ppcv.core.model.method import COT, PATH, Method
from ppcv.core.model.run import RunInfo
from ppcv.core.model.settings import Settings, validate
from ppcv.core.model.trace import Response, Trace
from ppcv.core.scoring import Grader, kind_named
from ppcv.core.scoring.traces import grade_traces
from ppcv.core.store.database import Database
from ppcv.core.store.questions import golds_by_id
from ppcv.core.store.rules import apply_rule
from ppcv.core.store.runs import find_run
from ppcv.core.store.traces import read_traces, record_frame
from ppcv.core.store.views import read_sql

# Imported questions pair whatever their options' order, and a letter means nothing in another.
_QUESTIONS = """
select own.* replace (
    if(own.choices is not distinct from other.choices, other.gold, own.gold) as gold,
    if(own.choices is null, other.labels, own.labels) as labels,
    other.kind as kind,
    other.is_multi_select as is_multi_select,
    other.is_excluded as is_excluded,
    other.extra as extra,
    other.used_columns as used_columns
)
from store.questions as own
inner join store.questions as other using (question_key)
where own.run_id = $run_id and other.run_id = $like_run_id
qualify row_number() over (
    partition by own.question_id order by own.question_id != other.question_id, other.ordinal
) = 1
order by own.ordinal
"""
GRADING_SETTINGS = ("extractor", "scorer", "scorer_timeout", "scorer_workers", "grader")
_RESCORED = ("answer", "is_correct", "verdict", "score", "scores")


def rescore(database: Database, run_id: str, like_run_id: str) -> dict[str, pl.DataFrame]:
    """A run's `questions`, `responses` and `verdicts` under another run's golds, kinds and scorer.

    Only the questions that both runs have are kept, and nothing is written. Each method keeps the
    response that it picked. Raises InputError if that grading cannot be repeated here.
    """
    run, like = find_run(database, run_id), find_run(database, like_run_id)
    questions = database.query(_QUESTIONS, {"run_id": run_id, "like_run_id": like_run_id})
    _check_repeatable(run, like, set(questions["kind"].drop_nulls()))
    methods, verdicts = (
        database.query(f"from store.{table} where run_id = $run_id", {"run_id": run_id})
        for table in ("methods", "verdicts")
    )
    verdicts = verdicts.join(questions, "question_id", how="semi")
    stored, settings = read_traces(database, run_id, questions), _grading_settings(like)
    with closing(Grader.of(settings)) as grader:
        # In one call, so that a scorer sees each response once.
        traces = [*stored, *_picks(stored, verdicts, methods)]
        traces = grade_traces(traces, golds_by_id(questions), grader, ())
    graded, picks = traces[: len(stored)], traces[len(stored) :]
    questions = questions.with_columns(
        is_scored=pl.Series([trace.is_scored for trace in picks], dtype=pl.Boolean)
    )
    # The rule `path` takes a method's one response, or the mean of its several.
    frames = {table: record_frame(table, picks) for table in ("responses", "failures")}
    frames |= {"questions": questions, "methods": methods.with_columns(rule=pl.lit("path"))}
    as_paths = [Method(name, (), PATH) for name in methods["method"]]
    scored = apply_rule("verdicts", frames, as_paths, has_scorer=bool(settings.scorer))
    keys = ["question_id", "method"]
    return {
        "questions": questions,
        "responses": record_frame("responses", graded),
        "verdicts": verdicts.drop(_RESCORED)
        .join(scored.select(*keys, *_RESCORED), keys)
        .select(verdicts.columns),
    }


def is_graded_as_today(run: RunInfo) -> bool:
    """Whether this release, and the run's scorer and extractor as they are now, graded it."""
    with closing(Grader.of(_grading_settings(run))) as grader:
        return grader.version == run.grader_version.partition("/")[0]


def judged_like(database: Database, run_id: str, like_run_id: str) -> str | None:
    """This run, or else a rerun of it, if its grader model, rubric and golds were another run's."""
    parameters = {"run_id": run_id, "like_run_id": like_run_id}
    return next(
        iter(database.query(read_sql("baselines/judged_like.sql"), parameters)["run_id"]), None
    )


def keep_behind_parent(database: Database, run_id: str) -> None:
    """Give a rerun that nobody asked for its parent's place in the order, so it is not `latest`."""
    with database.write() as connection:
        connection.execute(
            "update store.runs as own set run_number = parent.run_number from store.runs as parent"
            " where own.run_id = ? and parent.run_id = own.parent_run_id",
            [run_id],
        )


def _grading_settings(run: RunInfo) -> Settings:
    """Settings with the run's values for grading, and defaults for the rest."""
    names = run.settings.keys() & GRADING_SETTINGS
    return validate(Settings, {name: run.settings[name] for name in names})


def _check_repeatable(run: RunInfo, like: RunInfo, kinds: set[str]) -> None:
    """Raise InputError if scoring `run` as `like` was would take a harness or a grader model."""
    if not like.grader_version[0].isdigit():
        raise InputError(
            f"Run {like.run_id} was scored by {like.grader_version}, which ppcv cannot repeat. "
            "Score both runs in the same way."
        )
    is_judged = any(kind_named(kind).needs_grader_model for kind in kinds)
    if is_judged and _judge_of(run) != _judge_of(like):
        raise InputError(
            f"Runs {run.run_id} and {like.run_id} were not judged by the same model and rubric. "
            f"Judge the older one again: ppcv rerun {run.run_id} --stage grade"
        )


def _judge_of(run: RunInfo) -> tuple[str, str | None]:
    """The id of a run's grader model, and the digest of its rubric."""
    grader = _grading_settings(run).grader
    return run.grader_version.partition("/")[2].partition("+")[0], grader.digest if grader else None


def _picks(traces: list[Trace], verdicts: pl.DataFrame, methods: pl.DataFrame) -> list[Trace]:
    """The traces with only the responses on which their stored verdicts rest."""
    rules = dict(methods["method", "rule"].rows())
    chosen = verdicts["question_id", "method", "answer", "branch"].rows_by_key("question_id")
    return [
        replace(
            trace,
            responses=tuple(
                replace(response, method=method)
                for method, answer, branch in chosen.get(trace.question.question_id, ())
                for response in _picked(trace, method, rules[method], answer, branch)
            ),
        )
        for trace in traces
    ]


def _picked(
    trace: Trace, method: str, rule: str, answer: str | None, branch: int | None
) -> list[Response]:
    """The responses behind one method's stored answer: all its own if its rule takes their mean."""
    own = [each for each in trace.responses if each.method == method]
    if rule == "path":
        return own
    if rule == "consistency" and branch is None:  # It kept the plain response.
        own = [each for each in trace.responses if each.method == COT.name]
    elif rule == "consistency":
        own = [each for each in own if (each.branch, each.variant) == (branch, 0)]
    elif rule == "user":
        own = [*trace.responses, Response.of_answer(answer)] if answer else []
    return [each for each in own if each.answer == answer][:1]
