"""A user's corrections to a question set: a new gold, or a question left out of scoring."""

from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ppcv.core.datasets.cells import cell_text, is_blank
from ppcv.core.datasets.columns import ID_NAMES, Columns
from ppcv.core.datasets.formats import read_table
from ppcv.core.datasets.golds import RawGold, read_golds
from ppcv.core.datasets.inline_choices import Options
from ppcv.core.datasets.table import Reading, Row, Table, counted, listed, quoted

_READING = Reading(
    {
        "id": ID_NAMES,
        "gold": ("new_gold", "new_answer", "corrected_gold", "corrected_answer", "gold", "answer"),
        "exclude": ("exclude", "excluded", "is_excluded"),
        "reason": ("reason", "note", "comment"),
    },
    takes_flags=False,
    may_be_empty=True,
)
_YES = frozenset(("true", "yes", "y", "1", "x", "exclude", "excluded"))
_NO = frozenset(("false", "no", "n", "0", ""))


class _Correction(NamedTuple):
    row: Row
    gold: Any  # None excludes the question.
    reason: str


def apply_corrections(
    questions: pl.DataFrame, path: Path | None
) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """The questions with corrected golds, plus file_gold, is_excluded and correction; and notes."""
    table = read_table(path, _READING) if path else Table("", [])
    corrections = _read_corrections(table) if table.rows else {}
    named = questions.filter(
        pl.col("question_id").is_in(pl.Series([*corrections], dtype=pl.String).implode())
    )
    options = {
        question_id: Options(choices, labels) if choices else None
        for question_id, choices, labels in named.select("question_id", "choices", "labels").rows()
    }
    applied = {id_: correction for id_, correction in corrections.items() if id_ in options}
    raws = [RawGold(row, gold, options[id_]) for id_, (row, gold, _) in applied.items()]
    golds = read_golds(raws, table, _READING)

    if path and not corrections:
        table.notes.append(f"{table.name} has no corrections.")
    if applied:
        excluded = golds.count(None)
        table.notes.append(
            f"{table.name}: {counted(len(golds) - excluded, 'gold')} corrected and "
            f"{counted(excluded, 'question')} excluded."
        )
    if unknown := [id_ for id_ in corrections if id_ not in options]:
        table.notes.append(
            f"{table.name}: {counted(len(unknown), 'id')} not among these questions: "
            f"{listed(unknown)}."
        )

    def by_id(values: list[Any], default: pl.Expr) -> pl.Expr:
        new = pl.Series(values, dtype=pl.String)
        old = pl.Series([*applied], dtype=pl.String)
        return pl.col("question_id").replace_strict(
            old, new, default=default, return_dtype=pl.String
        )

    gold = pl.col("gold").cast(pl.String)
    reasons = [correction.reason for correction in applied.values()]
    corrected = questions.with_columns(
        file_gold=gold,
        gold=by_id(golds, gold),
        is_excluded=by_id(golds, pl.lit("")).is_null(),
        correction=by_id(reasons, pl.lit(None, pl.String)),
    )
    return corrected, tuple(table.notes)


def _read_corrections(table: Table) -> dict[str, _Correction]:
    columns = Columns(table, _READING)
    found = [columns.find_one(ours) for ours in _READING.usual_names]
    corrections: dict[str, _Correction] = {}
    for row in table.rows:
        given_id, gold, exclude, reason = (column and column.value(row) for column in found)
        question_id = cell_text(given_id, row, "id")
        if not question_id:
            raise row.error("the id is empty. Copy it from `ppcv data`, or remove the row.")
        if question_id in corrections:
            raise row.error(
                f"{quoted(question_id)} is corrected twice "
                f"({corrections[question_id].row.where}). Keep one row."
            )
        corrections[question_id] = _Correction(
            row,
            _new_gold(row, gold, exclude),
            cell_text(reason, row, "reason") or "no reason given",
        )
    return corrections


def _new_gold(row: Row, gold: Any, exclude: Any) -> Any:
    flag = cell_text(exclude, row, "exclude cell").lower()
    if flag not in _YES | _NO:
        raise row.error(f"exclude is {quoted(exclude)}. Write true or false, or leave it empty.")
    if isinstance(gold, str) and gold.strip().lower() in ("exclude", "excluded"):
        return None
    if flag in _YES and not is_blank(gold):
        raise row.error("the row both gives a gold and excludes the question. Do one or the other.")
    if flag in _NO and is_blank(gold):
        raise row.error("the row changes nothing. Give a `gold`, or set `exclude` to true.")
    return None if flag in _YES else gold
