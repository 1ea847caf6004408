"""Each question's trace, compressed by itself, so that the page unpacks only the one it shows."""

import base64
import gzip
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from ppcv.core.datasets.export import json_text
from ppcv.core.report.formulas import formulas_in
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_frame
from ppcv.core.store.views import list_sql, read_sql

# Bounds memory, and how long a running job waits for the file.
_QUESTIONS_AT_ONCE = 500
_PROSE = pl.selectors.matches("(text|response|judgement|answer|gold|passage|system_turn)$")
_TURNS = pl.selectors.ends_with("_turns")


def packed_traces(
    database: Database, run_id: str, question_ids: Sequence[str], more: Mapping[str, pl.DataFrame]
) -> Iterator[str]:
    """For each question in turn, base64 of gzip of JSON: its parts, each as columns.

    The parts are the files in sql/report/trace, and `more`.
    """
    for start in range(0, len(question_ids), _QUESTIONS_AT_ONCE):
        batch = list(question_ids[start : start + _QUESTIONS_AT_ONCE])
        parameters = {"run_id": run_id, "question_ids": batch}
        with database.read() as connection:
            frames = {
                name: fetch_frame(connection, read_sql(f"report/trace/{name}.sql"), parameters)
                for name in list_sql("report/trace")
            } | dict(more)
        parts = {name: _json_by_question(frame) for name, frame in frames.items()}
        texts = _texts_by_question(list(frames.values()))
        for question_id in batch:
            members = [f'"{name}":{part.get(question_id, "{}")}' for name, part in parts.items()]
            members.append(f'"formulas":{json_text(formulas_in(texts[question_id]))}')
            trace = "{" + ",".join(members) + "}"
            yield base64.b64encode(gzip.compress(trace.encode(), 6, mtime=0)).decode()


def _json_by_question(frame: pl.DataFrame) -> dict[str, str]:
    """Each question's rows of the frame, as a JSON object with a list for each column."""
    # Shares stay exact, since the page says whether two answers tied.
    shortened = pl.selectors.float() - pl.selectors.contains("share")
    columns = frame.with_columns(shortened.round_sig_figs(4)).group_by("question_id").agg(pl.all())
    encoded = columns.select(
        "question_id", json=pl.struct(pl.exclude("question_id")).struct.json_encode()
    )
    return dict(encoded.iter_rows())


def _texts_by_question(frames: list[pl.DataFrame]) -> dict[str, list[str | None]]:
    """Each question's texts that may hold formulas."""
    texts: dict[str, list[str | None]] = defaultdict(list)
    for frame in frames:
        for question_id, *cells in frame.select("question_id", _PROSE).iter_rows():
            texts[question_id] += cells
        for question_id, *cells in frame.select("question_id", _TURNS).iter_rows():
            texts[question_id] += [turn["content"] for c in cells if c for turn in json.loads(c)]
    return texts
