"""Each question's trace, compressed by itself, so that the page unpacks only the one it shows."""

import base64
import gzip
from collections.abc import Iterator, Sequence

import polars as pl

from ppcv.core.datasets.export import json_text
from ppcv.core.store import Database
from ppcv.core.store.views import read_sql

# Bounds memory, and how long a running job waits for the file.
_QUESTIONS_AT_ONCE = 500


def _select(source: str, columns: str, order: str, where: str = "true") -> str:
    return (
        f"select question_id, {columns} from {source} where run_id = $run_id and {where}"
        f" and question_id in (select unnest($question_ids)) order by {order}"
    )


_PARTS = {
    "question": _select(
        "questions", "choices, labels, file_gold, is_excluded, correction, error, extra", "ordinal"
    ),
    "paraphrases": _select(
        "paraphrases", "variant, text, similarity, weight, rejection, flag", "variant, attempt"
    ),
    "response": _select("responses", "text, finish_reason", "branch", "method = 'cot'"),
    "path": read_sql("report/path.sql"),
    "forks": _select("forks", "* exclude (run_id, question_id)", "rank"),
    "branches": _select(
        "candidates left join branch_consistency using (run_id, question_id, branch, token)",
        "* exclude (run_id, question_id, token_id)",
        "branch",
    ),
    "rollouts": _select(
        "branch_answers",
        "branch, variant, text, answer, agrees, finish_reason, is_retokenized",
        "branch, variant",
    ),
    "methods": _select("method_answers", "method, answer, verdict, generated_tokens", "method"),
}


def packed_traces(database: Database, run_id: str, question_ids: Sequence[str]) -> Iterator[str]:
    """For each question in turn, base64 of gzip of JSON: its parts, each as columns."""
    for start in range(0, len(question_ids), _QUESTIONS_AT_ONCE):
        batch = list(question_ids[start : start + _QUESTIONS_AT_ONCE])
        parameters = {"run_id": run_id, "question_ids": batch}
        with database.read() as connection:
            frames = {
                name: connection.sql(query, params=parameters).pl()
                for name, query in _PARTS.items()
            }
        parts = {name: _json_by_question(frame) for name, frame in frames.items()}
        for question_id in batch:
            members = (
                f"{json_text(name)}:{part.get(question_id, '{}')}" for name, part in parts.items()
            )
            trace = "{" + ",".join(members) + "}"
            yield base64.b64encode(gzip.compress(trace.encode(), 6, mtime=0)).decode()


def _json_by_question(frame: pl.DataFrame) -> dict[str, str]:
    # The weights stay exact, since the page says whether two branches tied.
    shortened = pl.selectors.float() - pl.selectors.contains("weight")
    columns = frame.with_columns(shortened.round(4)).group_by("question_id").agg(pl.all())
    encoded = columns.select(
        "question_id", json=pl.struct(pl.exclude("question_id")).struct.json_encode()
    )
    return dict(encoded.iter_rows())
