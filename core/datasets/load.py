"""A question set from a file, the demo, a benchmark or the Hub."""

import difflib
import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from ppcv.core.datasets import hub
from ppcv.core.datasets.export import json_text
from ppcv.core.datasets.formats import parse_table, read_bytes
from ppcv.core.datasets.in_memory import apply_reader, table_from_rows
from ppcv.core.datasets.kinds import note_misleading_golds, with_kinds
from ppcv.core.datasets.layout import QUESTION_COLUMNS
from ppcv.core.datasets.questions import read_questions
from ppcv.core.datasets.table import DecimalMark, Reading, Row, ScoredBy, Table, name_key
from ppcv.core.datasets.tools import add_bfcl_golds
from ppcv.core.model.errors import InputError
from ppcv.core.model.kind import KindName

Source = str | Path | pl.DataFrame | Sequence[Mapping[str, object]]

_DEMO = Path(__file__).with_name("demo.jsonl")


@dataclass(frozen=True)
class Dataset:
    """Questions ready to run.

    `revision` is the Hub commit or the file's SHA-256. `questions` has the columns of the table
    of that name that a file gives, and `paraphrases` and `written_gold`. `notes` are for the user
    to read, as is `kind_line`, which says what kind the set is and why.
    """

    name: str
    revision: str | None
    questions: pl.DataFrame
    notes: tuple[str, ...]
    kind_line: str


def load_dataset(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    limit: int | None = None,
    sample_seed: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    skip_bad_rows: bool = False,
    kind: KindName | None = None,
    templated: Collection[str] = (),
    reader: str | None = None,
    scored_by: ScoredBy | None = None,
) -> Dataset:
    """Read and check the whole set, then take `limit` questions: the first, or a seeded sample.

    `source` is a file, `demo`, a benchmark's name, hf:OWNER/NAME[:CONFIG[:SPLIT]][@REVISION], or
    the rows themselves. `reader` names a user's function that rewrites each row, and `columns`
    then maps our column names to the row's. A bad row stops the loading, unless `skip_bad_rows`
    leaves it out; then a note names it.
    """
    if sample_seed is not None and limit is None:
        raise InputError("--sample needs a size. Add --limit N.")
    reading = Reading(
        QUESTION_COLUMNS,
        columns or {},
        encoding,
        sheet,
        decimal,
        skip_bad_rows=skip_bad_rows,
        kind=kind,
        templated=frozenset(map(name_key, templated)),
        scored_by=scored_by,
        reader=reader,
    )
    if isinstance(source, str | Path):
        name, (table, revision) = str(source), _read_source(source, reading)
    else:
        table = table_from_rows(source, reading)
        content = json_text([row.values for row in table.rows]).encode(errors="backslashreplace")
        name, revision = table.name, hashlib.sha256(content).hexdigest()
    return _dataset_from_table(name, revision, apply_reader(table), limit, sample_seed)


def dataset_from_question(
    text: str, *, choices: Sequence[str] = (), gold: str | None = None, kind: KindName | None = None
) -> Dataset:
    """A set of one question, read by the same rules as a file's.

    Its kind is never inferred as `open`, whose responses have no answer to compare.
    """
    if not text.strip():
        raise InputError('The question is empty. Give it in quotes: ppcv ask "What is 2 + 3?"')
    row = Row("ask", None, {"question": text, "choices": list(choices), "answer": gold})
    reading = Reading(QUESTION_COLUMNS, takes_flags=False, kind=kind)
    dataset = _dataset_from_table("ask", None, Table("ask", reading, [row]), None, None)
    if kind or dataset.questions["kind"].item() != "open":
        return dataset
    return replace(
        dataset,
        questions=dataset.questions.with_columns(kind=pl.lit("text")),
        kind_line="Kind: text, because the question is not maths. Use --kind to change it.",
    )


def _dataset_from_table(
    name: str, revision: str | None, table: Table, limit: int | None, seed: int | None
) -> Dataset:
    reading = table.reading
    everything, kind_line = with_kinds(read_questions(table), reading.kind, reading.scored_by)
    questions = take(everything, limit, seed)
    if everything["gold"].count():
        note_misleading_golds(questions, table)
    return Dataset(name, revision, questions, tuple(table.notes), kind_line)


def _read_source(source: str | Path, reading: Reading) -> tuple[Table, str]:
    """The rows of a file or a Hub set, and its revision."""
    name = str(source)
    if isinstance(source, str) and (remote := hub.parse_source(source)):
        commit, files = hub.download(remote)
        parts = [
            parse_table(read_bytes(path), f"{name}/{file}", reading) for file, path in files.items()
        ]
        rows = [row for part in parts for row in part.rows]
        notes = [note for part in parts for note in part.notes]
        faults = [fault for part in parts for fault in part.faults]
        return replace(parts[0], name=name, rows=rows, notes=notes, faults=faults), commit
    path = _DEMO if source == "demo" else Path(source)
    if isinstance(source, str) and not path.suffix and not path.exists():
        raise _unknown_source_error(source)
    data = read_bytes(path)
    table = parse_table(data, _DEMO.name if source == "demo" else name, reading)
    add_bfcl_golds(table, path)
    return table, hashlib.sha256(data).hexdigest()


def _unknown_source_error(source: str) -> InputError:
    names = ["demo", *hub.BENCHMARKS]
    close = difflib.get_close_matches(source.lower(), names, n=1)
    guess = f"hf:{source}" if source.count("/") == 1 else next(iter(close), None)
    hint = f" Did you mean {guess}?" if guess else ""
    return InputError(
        f"There is no file or benchmark named {source!r}.{hint}"
        f" Give a file, hf:OWNER/NAME or one of {', '.join(names)}."
    )


def take(questions: pl.DataFrame, limit: int | None, seed: int | None) -> pl.DataFrame:
    """The first `limit` questions, or with a seed a sample of that size."""
    if limit is None or seed is None:
        return questions if limit is None else questions.head(min(limit, questions.height))
    # Ordering by a hash gives the same sample in every release, and a larger one extends it.
    keys = [hashlib.sha256(f"{seed}:{id_}".encode()).digest() for id_ in questions["question_id"]]
    return questions[sorted(range(len(keys)), key=keys.__getitem__)[:limit]]
