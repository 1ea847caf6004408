"""Another harness's log as a run of plain decoding, with the log's scores as its verdicts."""

import json
import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple
from datetime import UTC, datetime

import polars as pl

from ppcv.core.datasets import with_kinds
from ppcv.core.datasets.logs import Log, Sample, labels_of
from ppcv.core.model.keys import content_key, new_attempt_id, new_run_id, question_key
from ppcv.core.model.method import COT
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import SOLVE
from ppcv.core.store.database import Database
from ppcv.core.store.methods import method_rows
from ppcv.core.store.results import Run
from ppcv.core.store.rules import RULE_VERSION, apply_rule
from ppcv.core.store.runs import register_extra_columns
from ppcv.core.store.schema import RELEASE
from ppcv.core.store.tables import Row, frame_of

logger = logging.getLogger(__name__)


def import_log(database: Database, log: Log, tag: str | None) -> Run:
    """A log that is stored already keeps its run."""
    run_id, now = new_run_id(), datetime.now(UTC)
    frames = _answers(log.samples, run_id)
    unscored = sum(sample.score is None for sample in log.samples)
    lack = f"{unscored} of {len(log.samples)} samples have no score." if unscored else None
    message = " ".join(filter(None, (log.shortfall, lack))) or None
    model_id = content_key(log.harness, log.model)[:12]
    model = {"model_id": model_id, "engine": log.harness, "name": log.model, "canaries": "[]"}
    # A rerun would take a bare name for a folder of weights.
    settings = Settings.model_validate({"model": f"{log.harness}:{log.model}", "method": COT.name})
    run = {
        "run_id": run_id,
        "status": "partial" if message else "complete",
        "message": message,
        "tag": tag,
        "model": log.model,
        "model_id": model_id,
        "dataset": log.task,
        "question_count": frames["questions"].height,
        "settings": settings.model_dump_json(),
        "fingerprint": content_key(repr(astuple(log))),
        "release": RELEASE,
        "rule_version": RULE_VERSION,
        "grader_version": f"{log.harness} {log.score_name}",
        "cost_stages": [SOLVE.name] * bool(frames["calls"].height),
    }
    frames["runs"] = frame_of("runs", [run | {"started_at": now, "finished_at": now}])
    database.create()
    register_extra_columns(database, frames["questions"])
    with database.write() as connection:
        same = "select run_id, tag from store.runs where fingerprint = ?"
        if stored := connection.execute(same, [run["fingerprint"]]).fetchone():
            run_id, old_tag = stored
            now_tagged = f" Its tag is now {tag}." if tag not in (None, old_tag) else ""
            logger.info("This log was imported before, as run %s.%s", run_id, now_tagged)
            retag = "update store.runs set tag = ? where run_id = ?"
            connection.execute(retag, [tag or old_tag, run_id])
        else:
            if not connection.execute(
                "from store.models where model_id = ?", [model_id]
            ).fetchall():
                frames["models"] = frame_of("models", [model | {"created_at": now}])
            for table, frame in frames.items():
                connection.register("arrivals", frame.to_arrow())
                connection.execute(f"insert into store.{table} by name from arrivals")
    return Run(run_id, str(run["status"]), message, database.path)


def _answers(samples: list[Sample], run_id: str) -> dict[str, pl.DataFrame]:
    responses, calls, counts = [], [], Counter[str]()
    for sample in samples:
        cell = {"question_id": sample.question_id, "variant": 0, "is_retokenized": False}
        cell["branch"] = counts[sample.question_id]
        if sample.tokens:
            cell["prompt_tokens"], cell["generated_tokens"] = sample.tokens
            call = {"stage": SOLVE.name, "operation": "generate", "attempt_id": new_attempt_id()}
            calls.append(cell | call | {"is_cached": False, "seconds": 0})
        if sample.score is not None:
            counts[sample.question_id] += 1
            said = {"method": COT.name, "text": sample.response, "prefix_tokens": 0}
            responses.append(vars(sample) | cell | said | {"is_correct": sample.score > 0.5})
    asked = {sample.question_id: sample for sample in samples}
    failed = {
        question_id: {"question_id": question_id, "stage": SOLVE.name, "error": sample.error}
        for question_id, sample in asked.items()
        if not counts[question_id]
    }
    # The kind serves only a later regrading.
    questions, _ = with_kinds(frame_of("questions", _questions(list(asked.values()), failed)))
    frames = {
        "questions": questions.with_columns(file_gold="gold"),
        "responses": frame_of("responses", responses),
        "calls": frame_of("calls", calls),
        "failures": frame_of("failures", failed.values()),
        "methods": method_rows([COT], COT.name),
    }
    frames = {table: rows.with_columns(run_id=pl.lit(run_id)) for table, rows in frames.items()}
    return frames | {"verdicts": apply_rule("verdicts", frames, [COT], has_scorer=True)}


def _questions(samples: list[Sample], failed: dict[str, Row]) -> Iterable[Row]:
    wordings = Counter((sample.question, sample.choices) for sample in samples)
    for ordinal, sample in enumerate(samples):
        # Samples with one wording may differ in a picture or a sandbox, so they are not repeats.
        apart = [sample.question_id] * (wordings[sample.question, sample.choices] > 1)
        failure = failed.get(sample.question_id, {})
        extra = {k: v for k, v in sample.columns.items() if isinstance(v, str | int | bool)}
        yield vars(sample) | {
            "ordinal": ordinal,
            "question_key": question_key(sample.question, sample.choices, *apart),
            "choices": list(sample.choices) or None,
            "labels": labels_of(sample.choices) or None,
            "is_excluded": False,
            "is_over_budget": False,
            "extra": json.dumps({k: v for k, v in extra.items() if v != sample.question}),
            "error_stage": failure.get("stage"),
            "error": failure.get("error"),
        }
