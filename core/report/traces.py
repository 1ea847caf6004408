"""Each question's trace, compressed by itself, so that the page unpacks only the one it shows."""

import base64
import gzip
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import polars as pl

from ppcv.core.report.figures import Figures
from ppcv.core.report.formulas import formulas_in
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_frame
from ppcv.core.store.views import list_sql, read_sql

PARTS = list_sql("report/trace")
# Only a method other than plain decoding fills these, and they are the slowest to plan.
_PARTS_OF_METHODS = ("paraphrases", "forks", "branches", "rollouts")
# Bounds memory, and how long a running job waits for the file.
_QUESTIONS_AT_ONCE = 500
_KEY = ("run_id", "question_id")
_PROSE = pl.selectors.matches("(text|response|judgement|answer|gold|passage|system_turn)$")
_TURNS = pl.selectors.ends_with("_turns")

# A run's id and a question's.
Key = tuple[str, str]


def pack(json_text: str) -> str:
    """The text compressed with gzip and written in base64, which trace.js undoes."""
    return base64.b64encode(gzip.compress(json_text.encode(), 6, mtime=0)).decode()


def packed_traces(
    database: Database, runs: Sequence[Figures], more: Mapping[str, pl.DataFrame]
) -> Iterator[str]:
    """The packed trace of each question of each run, in their order.

    A trace is a JSON object of parts, each as columns: the files in sql/report/trace, and `more`.
    """
    keys = [(row["run_id"], row["question_id"]) for run in runs for row in run.questions]
    has_methods = any(not method["is_plain"] for run in runs for method in run.methods)
    names = [name for name in PARTS if has_methods or name not in _PARTS_OF_METHODS]
    more_parts = {name: _json_by_question(frame) for name, frame in more.items()}
    more_texts = _texts_by_question(more.values())
    for start in range(0, len(keys), _QUESTIONS_AT_ONCE):
        batch = keys[start : start + _QUESTIONS_AT_ONCE]
        run_ids, question_ids = (list(set(ids)) for ids in zip(*batch, strict=True))
        wanted = {"run_ids": run_ids, "question_ids": question_ids}
        with database.read() as connection:
            frames = {
                name: fetch_frame(connection, read_sql(f"report/trace/{name}.sql"), wanted)
                for name in names
            }
        parts = {name: _json_by_question(frame) for name, frame in frames.items()} | more_parts
        texts = _texts_by_question(frames.values())
        for key in batch:
            members = [f'"{name}":{part[key]}' for name, part in parts.items() if key in part]
            members.append(f'"formulas":{json.dumps(formulas_in(texts[key] + more_texts[key]))}')
            yield pack("{" + ",".join(members) + "}")


def _json_by_question(frame: pl.DataFrame) -> dict[Key, str]:
    """Each question's rows of the frame, as a JSON object with a list for each column."""
    if frame.is_empty():
        return {}
    # Shares stay exact, since the page says whether two answers tied.
    shortened = pl.selectors.float() - pl.selectors.contains("share")
    columns = frame.with_columns(shortened.round_sig_figs(4)).group_by(_KEY).agg(pl.all())
    encoded = columns.select(*_KEY, json=pl.struct(pl.exclude(_KEY)).struct.json_encode())
    return {(run_id, question_id): text for run_id, question_id, text in encoded.iter_rows()}


def _texts_by_question(frames: Iterable[pl.DataFrame]) -> dict[Key, list[str | None]]:
    """Each question's texts that may hold formulas."""
    texts: dict[Key, list[str | None]] = defaultdict(list)
    for frame in frames:
        if not (columns := frame.select(_PROSE, _TURNS).columns):
            continue
        for run_id, question_id, *cells in frame.select(*_KEY, *columns).iter_rows():
            for column, cell in zip(columns, cells, strict=True):
                is_chat = cell and column.endswith("_turns")
                own = [turn["content"] for turn in json.loads(cell)] if is_chat else [cell]
                texts[run_id, question_id] += own
    return texts
