"""Another harness's logs as one run of plain decoding, with the logs' scores as its own."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import polars as pl

from ppcv.core.datasets import with_kinds
from ppcv.core.datasets.logs import HARNESSES, Log, LoggedQuestion, LogGroup, Wording, labels_of
from ppcv.core.model.errors import InputError
from ppcv.core.model.keys import content_key, new_attempt_id, question_key
from ppcv.core.model.method import COT
from ppcv.core.model.run import RunInfo
from ppcv.core.model.score import is_correct
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import SOLVE
from ppcv.core.store.database import Database
from ppcv.core.store.methods import method_rows
from ppcv.core.store.results import Run
from ppcv.core.store.rules import RULE_VERSION, apply_rule
from ppcv.core.store.run_copies import add_run
from ppcv.core.store.schema import RELEASE
from ppcv.core.store.tables import Row, frame_of

logger = logging.getLogger(__name__)

# The `method` of lm-eval's further responses to a question, which are stored but not scored.
_REPEAT = "repeat"
_UPDATE_KEYS = """
update store.questions set question_key = changes.new_key
from changes, runs
where questions.question_key = changes.old_key and questions.run_id = runs.run_id and engine = ?
"""
_REGRADED = """
select count(*), count(*) filter (own.is_correct is not true)
from store.verdicts as own
inner join store.verdicts as theirs using (question_id, method)
inner join runs as parent on parent.run_id = theirs.run_id
where
    own.run_id = ? and parent.run_id = ? and parent.parent_run_id is null and theirs.is_correct
"""


@dataclass
class _AnswerRows:
    """The rows of the tables responses, calls and failures, as they are gathered."""

    responses: list[Row] = field(default_factory=list)
    calls: list[Row] = field(default_factory=list)
    failures: list[Row] = field(default_factory=list)


def import_logs(
    database: Database, group: LogGroup, *, tag: str | None, meta: Mapping[str, str]
) -> Run:
    """Store the logs as one run. Logs that are stored already keep their run."""
    try:
        tables = _question_tables(group)
    except UnicodeEncodeError as error:
        near = error.object[max(0, error.start - 30) : error.end]
        raise InputError(
            f"A log of {group.name} has half of a character, at the end of {near!a}. Remove it."
        ) from error
    message = " ".join(group.problems()) or None
    status = "partial" if message else "complete"
    model_id, now = content_key(group.harness, group.model)[:12], datetime.now(UTC)
    model = {"model_id": model_id, "engine": group.harness, "name": group.model, "canaries": "[]"}
    # A rerun would take a bare name for a folder of weights.
    settings = {"model": f"{group.harness}:{group.model}", "method": COT.name}
    score_names = sorted({log.score_name for log in group.logs if log.samples})
    contents = [(log.file.task, log.file.written_at, repr(log.samples)) for log in group.logs]
    run = {
        "status": status,
        "message": message,
        "meta": json.dumps({**group.meta, **meta}),
        "model": group.model,
        "model_id": model_id,
        "dataset": group.name,
        "question_count": tables["questions"].height,
        "settings": Settings.model_validate(settings).model_dump_json(),
        "fingerprint": content_key(model_id, message, contents),
        "release": RELEASE,
        "rule_version": RULE_VERSION,
        "grader_version": f"{group.harness} {' + '.join(score_names)}",
        "cost_stages": [SOLVE.name] if tables["calls"].height else [],
        "is_mixed": False,
        "started_at": now,
        "finished_at": now,
    }
    tables["runs"] = frame_of("runs", [run])
    tables["models"] = frame_of("models", [model | {"created_at": now}])
    run_id, is_new = add_run(database, tables, tag=tag)
    _update_old_keys(database, group)
    if not is_new:
        now_tagged = f" Its tag is now {tag}." if tag else ""
        logger.info("This was imported before, as run %s.%s", run_id, now_tagged)
    return Run(run_id, status, message, database.path)


def check_rerun_of_baseline_file(database: Database, run: RunInfo) -> None:
    """Refuse to rerun a run from a baseline file if its methods need responses that it lacks."""
    query = (
        "select baseline_file, method from store.runs inner join store.methods using (run_id)"
        " where run_id = ? and baseline_file is not null and not is_plain order by method"
    )
    for file, method in database.query(query, [run.run_id]).rows():
        raise InputError(
            f"Run {run.run_id} comes from {file}, which lacks the responses that {method} chose "
            "among, so it cannot be rerun. Rerun it in the database where it was made."
        )


def warn_of_misleading_regrade(database: Database, run: RunInfo) -> None:
    """Warn if this rerun of an import rejects most of the answers that the harness accepted."""
    if run.engine not in HARNESSES:
        return
    accepted, rejected = database.query(_REGRADED, [run.run_id, run.parent_run_id]).row(0)
    if rejected > accepted / 2:
        logger.warning(
            "ppcv rejects %d of the %d answers that %s accepted, so do not trust this regrade. The "
            "task may score by its own code, or its targets may be placeholders. Keep the scores "
            "of run %s, or rerun with your own --scorer.",
            *(rejected, accepted, run.engine, run.parent_run_id),
        )


def _question_tables(group: LogGroup) -> dict[str, pl.DataFrame]:
    """The run's rows of every table but runs and models. The run's id is left blank."""
    logs = [log for log in group.logs if log.samples]
    keys = [_keys(log, [question.content for question in _questions(log)]) for log in logs]
    uses = Counter(key for each in keys for key in each)
    answers, questions = _AnswerRows(), []
    for log, own_keys in zip(logs, keys, strict=True):
        task = log.file.task if len(group.logs) > 1 else None
        errors = _add_answers(answers, log, task)
        # Two tasks that ask one question, perhaps in different ways, are not its repeats.
        distinct = [content_key(key, task) if uses[key] > 1 else key for key in own_keys]
        rows = frame_of("questions", _question_rows(log, task, distinct, errors))
        # The kind serves only a later regrade.
        questions.append(with_kinds(rows)[0])
    tables = {
        "questions": pl.concat(questions, how="vertical_relaxed").with_columns(
            file_gold="gold", ordinal=pl.int_range(pl.len(), dtype=pl.Int32)
        ),
        "responses": frame_of("responses", answers.responses),
        "calls": frame_of("calls", answers.calls),
        "failures": frame_of("failures", answers.failures),
        "methods": method_rows([COT], COT.name),
    }
    tables = {table: rows.with_columns(run_id=pl.lit("")) for table, rows in tables.items()}
    return tables | {"verdicts": apply_rule("verdicts", tables, [COT], has_scorer=True)}


def _questions(log: Log) -> list[LoggedQuestion]:
    """Each question of a log once, however many epochs it has."""
    return list({each.question.question_id: each.question for each in log.samples}.values())


def _id_in_run(question: LoggedQuestion, task: str | None) -> str:
    return f"{task}/{question.question_id}" if task else question.question_id


def _keys(log: Log, wordings: Sequence[Wording]) -> list[str]:
    """The key of each of a log's questions, given the wording that it is known by."""
    uses = Counter(wordings)
    # Samples with one wording may differ in a picture or a sandbox, so they are not repeats.
    return [
        question_key(*wording, *[question.question_id] * (uses[wording] > 1))
        for question, wording in zip(_questions(log), wordings, strict=True)
    ]


def _update_old_keys(database: Database, group: LogGroup) -> None:
    """Give today's keys to these questions in the runs that release 0.3 imported, so they pair."""
    changes = {
        old: new
        for log in group.logs
        for old, new in zip(
            _keys(log, [question.old_content for question in _questions(log)]),
            _keys(log, [question.content for question in _questions(log)]),
            strict=True,
        )
        if old != new
    }
    if changes:
        frame = pl.DataFrame({"old_key": list(changes), "new_key": list(changes.values())})
        with database.write() as connection:
            connection.register("changes", frame.to_arrow())
            connection.execute(_UPDATE_KEYS, [group.harness])


def _add_answers(rows: _AnswerRows, log: Log, task: str | None) -> dict[str, str | None]:
    """Add a log's rows, and return the error of each question that has no score, by its id."""
    scored: dict[str, int] = defaultdict(int)
    errors = {}
    for sample in log.samples:
        question_id = _id_in_run(sample.question, task)
        common: Row = {"question_id": question_id, "variant": 0, "is_retokenized": False}
        common |= {"branch": scored[question_id], "prefix_tokens": 0}
        if sample.tokens:
            common["prompt_tokens"], common["generated_tokens"] = sample.tokens
            call = {"stage": SOLVE.name, "operation": "generate", "attempt_id": new_attempt_id()}
            rows.calls.append(common | call | {"is_cached": False, "seconds": 0})
        if sample.score is None:
            errors[question_id] = sample.error
            continue
        scored[question_id] += 1
        rows.responses.append(
            common
            | {"method": COT.name, "text": sample.response, "finish_reason": sample.finish_reason}
            | {"answer": sample.answer, "is_correct": is_correct([sample.score])}
            | {"score": sample.score.value, "scores": [sample.score._asdict()]}
        )
        rows.responses += [
            common | {"method": _REPEAT, "text": text, "branch": number}
            for number, text in enumerate(sample.repeats, 1)
        ]
    errors = {key: error for key, error in errors.items() if not scored[key]}
    rows.failures += [
        {"question_id": key, "stage": SOLVE.name, "error": error} for key, error in errors.items()
    ]
    return errors


def _question_rows(
    log: Log, task: str | None, keys: Sequence[str], errors: Mapping[str, str | None]
) -> Iterator[Row]:
    """A log's rows of the table questions. `task` is None unless the log is one of a group."""
    for question, key in zip(_questions(log), keys, strict=True):
        question_id, (text, choices) = _id_in_run(question, task), question.wording
        columns = {
            "own_task" if task and name == "task" else name: value
            for name, value in question.columns.items()
            if isinstance(value, str | int | bool) and value != text
        }
        yield {
            "question_id": question_id,
            "question_key": key,
            "question": text,
            "choices": list(choices) or None,
            "labels": labels_of(choices) or None,
            "gold": question.gold,
            "scored_by": f"{log.file.harness} {log.score_name}",
            "is_excluded": False,
            "is_over_budget": False,
            "extra": json.dumps({"task": task} | columns if task else columns),
            "error_stage": SOLVE.name if question_id in errors else None,
            "error": errors.get(question_id),
        }
