"""A file of responses from anywhere, to be graded against their golds."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from ppcv.core.datasets.cells import as_list, cell_text, check_unicode
from ppcv.core.datasets.choices import OPTION_PREFIXES, read_options
from ppcv.core.datasets.columns import CHOICE_NAMES, GOLD_NAMES, ID_NAMES, Column, Columns
from ppcv.core.datasets.context import find_unit_column
from ppcv.core.datasets.export import json_text
from ppcv.core.datasets.formats import read_table
from ppcv.core.datasets.gold_conventions import gold_reader
from ppcv.core.datasets.golds import RawGold, read_golds
from ppcv.core.datasets.in_memory import apply_reader
from ppcv.core.datasets.kinds import note_misleading_golds, with_kinds
from ppcv.core.datasets.layout import QUESTION_COLUMNS, RowQuestion
from ppcv.core.datasets.load import Dataset
from ppcv.core.datasets.questions import question_frame
from ppcv.core.datasets.table import DecimalMark, Reading, Row, ScoredBy
from ppcv.core.datasets.tools import find_tools_column, read_tools
from ppcv.core.model.kind import KindName

_COLUMNS = {
    "response": (
        *("response", "responses", "model_response", "model_output", "completion", "output"),
        *("generation", "prediction"),
    ),
    "id": ID_NAMES,
    # Beside a column named gold, `answer` is more likely what another tool extracted.
    "gold": (*(name for name in GOLD_NAMES if not name.startswith("answer")), *GOLD_NAMES),
    "choices": CHOICE_NAMES,
    "question": ("question", "problem", "prompt", "input"),
    **{ours: QUESTION_COLUMNS[ours] for ours in ("aliases", "unit", "tools")},
}


def load_responses(
    path: str | Path,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    reader: str | None = None,
    kind: KindName | None = None,
    scored_by: ScoredBy | None = None,
) -> Dataset:
    """The rows as questions with a column `response`, of the kind that a run would give them.

    A row with no id gets its position. Only the kind judged needs a question column.
    """
    mapping = {"gold" if ours == "answer" else ours: n for ours, n in (columns or {}).items()}
    reading = Reading(
        _COLUMNS, mapping, encoding, sheet, decimal, kind=kind, scored_by=scored_by, reader=reader
    )
    table = apply_reader(read_table(Path(path), reading))
    found = Columns(table)
    response, id_column, gold, question, aliases = map(
        found.find_one, ("response", "id", "gold", "question", "aliases")
    )
    options = found.find_list("choices", OPTION_PREFIXES)
    unit, tools = find_unit_column(found, table), find_tools_column(found, table)
    if kind == "judged" and not question:
        raise table.error("has no question for the grader to read. Pass --column question=NAME.")
    read_gold = gold_reader(gold)
    questions = [
        RowQuestion(
            cell_text(id_column.value(row), row, "id") or str(position),
            _question_text(row, question),
            RawGold(
                row,
                read_gold(row),
                read_options(row, options),
                [cell_text(alias, row, "alias") for alias in as_list(aliases.value(row))],
                read_tools(tools.value(row), row, table),
            ),
            unit=cell_text(unit.value(row), row, "unit"),
            used_columns=json_text(row.values).encode(errors="backslashreplace").decode(),
        )
        for position, row in enumerate(table.rows, start=1)
    ]
    golds = read_golds([each.raw for each in questions], table)
    frame = question_frame([each.given_id for each in questions], questions, golds)
    responses = pl.Series([_response_text(row, response) for row in table.rows], dtype=pl.String)
    frame, kind_line = with_kinds(frame.with_columns(response=responses), kind, scored_by)
    if any(golds):
        note_misleading_golds(frame, table)
    return Dataset(str(path), None, frame, tuple(table.notes), kind_line)


def _question_text(row: Row, column: Column) -> str:
    value = column.value(row)
    return cell_text(json_text(value) if isinstance(value, list | dict) else value, row, "question")


def _response_text(row: Row, column: Column) -> str:
    value = column.value(row)
    if not isinstance(value, str):
        return cell_text(value, row, "response")
    check_unicode(value, row)
    return value  # A model's text is graded as the model wrote it.
