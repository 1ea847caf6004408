"""A user's corrections to a question set: a new gold, or a question left out of scoring."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ppcv.core.datasets.cells import cell_text, is_blank
from ppcv.core.datasets.columns import ID_NAMES, Columns
from ppcv.core.datasets.formats import read_table
from ppcv.core.datasets.golds import RawGold, read_golds
from ppcv.core.datasets.inline_choices import OptionList
from ppcv.core.datasets.kinds import label_key
from ppcv.core.datasets.table import Reading, Row, Table, counted, listed, quoted
from ppcv.core.model.gold import ALL_OF, ANY_OF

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
    """Apply a corrections file, adding file_gold, is_excluded and correction. Returns notes too."""
    kinds = set(questions["kind"]) & {"json", "judged", "open", "text", "tool"}
    reading = replace(_READING, kind=next(iter(kinds), None))
    table = read_table(path, reading) if path else Table("", reading)
    corrections = _read_corrections(table) if table.rows else {}
    ids = pl.col("question_id")
    named = questions.filter(ids.is_in([*corrections]))
    listings = named["question_id", "choices", "labels"].rows()
    options = {id_: choices and OptionList(choices, labels) for id_, choices, labels in listings}
    applied = {id_: correction for id_, correction in corrections.items() if id_ in options}
    raws = [RawGold(row, gold, options[id_]) for id_, (row, gold, _) in applied.items()]
    asked = {row["question_id"]: row for row in named.iter_rows(named=True)}
    golds = [
        gold and _in_sets_spelling(gold, asked[id_], applied[id_].row)
        for id_, gold in zip(applied, read_golds(raws, table), strict=True)
    ]

    if path and not corrections:
        table.notes.append(f"{table.name} has no corrections.")
    if applied:
        excluded = golds.count(None)
        same = sum(
            gold is not None and gold == asked[id_]["gold"]
            for id_, gold in zip(applied, golds, strict=True)
        )
        corrected = counted(len(golds) - excluded - same, "gold")
        unchanged = f" {counted(same, 'row')} gave the gold that was already there." if same else ""
        table.note(
            f"{corrected} corrected and {counted(excluded, 'question')} excluded.{unchanged}"
        )
    if unknown := [id_ for id_ in corrections if id_ not in options]:
        table.note(f"{counted(len(unknown), 'id')} not among these questions: {listed(unknown)}.")

    def by_id(values: list[Any], default: pl.Expr) -> pl.Expr:
        old, new = pl.Series([*applied], dtype=pl.String), pl.Series(values, dtype=pl.String)
        return ids.replace_strict(old, new, default=default, return_dtype=pl.String)

    gold = pl.col("gold").cast(pl.String)
    reasons = [correction.reason for correction in applied.values()]
    return questions.with_columns(
        file_gold=gold,
        gold=by_id(golds, gold),
        is_excluded=by_id(golds, pl.lit("")).is_null(),
        correction=by_id(reasons, pl.lit(None, pl.String)),
    ), tuple(table.notes)


def _in_sets_spelling(gold: str, question: dict[str, Any], row: Row) -> str:
    """The gold as the set spells its labels. Raises if the model could not have given it."""
    if question["choices"] and ALL_OF in gold and not question["is_multi_select"]:
        raise row.error(
            "the gold names several options, and the model is asked for one. "
            f"If any will do, join them with {ANY_OF.strip()}."
        )
    if question["choices"] or not question["labels"]:
        return gold
    labels = {label_key(label): label for label in question["labels"]}
    parts = [*map(label_key, gold.split(ANY_OF))]
    if set(parts) - labels.keys():
        known = listed(labels.values())
        raise row.error(
            f"the gold {quoted(gold)} is none of the set's labels. Write one of {known}."
        )
    return ANY_OF.join(labels[part] for part in parts)


def _read_corrections(table: Table) -> dict[str, _Correction]:
    columns = Columns(table)
    found = [columns.find_one(ours) for ours in _READING.usual_names]
    corrections: dict[str, _Correction] = {}
    for row in table.rows:
        given_id, gold, exclude, reason = (column.value(row) for column in found)
        question_id = cell_text(given_id, row, "id")
        if not question_id:
            raise row.error("the id is empty. Copy it from `ppcv data`, or remove the row.")
        if question_id in corrections:
            first = corrections[question_id].row.where
            raise row.error(f"{quoted(question_id)} is corrected twice ({first}). Keep one row.")
        reason = cell_text(reason, row, "reason") or "no reason given"
        corrections[question_id] = _Correction(row, _gold_or_exclusion(row, gold, exclude), reason)
    return corrections


def _gold_or_exclusion(row: Row, gold: Any, exclude: Any) -> Any:
    """A correction's new gold, or None if it excludes the question. Raises for both or neither."""
    flag = cell_text(exclude, row, "exclude cell").lower()
    if flag not in _YES | _NO:
        raise row.error(f"exclude is {quoted(exclude)}. Write true or false, or leave it empty.")
    if isinstance(gold, str) and gold.strip().lower() in ("exclude", "excluded"):
        return None
    gives_gold = gold == [] or not is_blank(gold)  # In a tool set, [] is "no call".
    if flag in _YES and gives_gold:
        raise row.error("the row both gives a gold and excludes the question. Do one or the other.")
    if flag in _NO and not gives_gold:
        raise row.error("the row changes nothing. Give a `gold`, or set `exclude` to true.")
    return None if flag in _YES else gold
