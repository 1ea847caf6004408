"""Responses from anywhere, to be graded against their golds."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from ppcv.core.datasets.cells import cell_text, check_unicode
from ppcv.core.datasets.choices import OPTION_PREFIXES, read_options
from ppcv.core.datasets.columns import CHOICE_NAMES, GOLD_NAMES, ID_NAMES, Column, Columns
from ppcv.core.datasets.export import json_text
from ppcv.core.datasets.formats import read_table
from ppcv.core.datasets.gold_conventions import gold_reader
from ppcv.core.datasets.golds import RawGold, read_golds
from ppcv.core.datasets.questions import gold_columns
from ppcv.core.datasets.table import DecimalMark, Reading, Row
from ppcv.core.model.kind import Kind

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
}


def read_responses(
    path: str | Path,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    kind: Kind | None = None,
) -> pl.DataFrame:
    """Rows of id, response, gold, choices and labels, then `question` and the file's `row` as JSON.

    A row with no id gets its position. The question is read only for the kind judged.
    """
    mapping = {"gold" if ours == "answer" else ours: n for ours, n in (columns or {}).items()}
    table = read_table(Path(path), Reading(_COLUMNS, mapping, encoding, sheet, decimal, kind=kind))
    found = Columns(table)
    response, id_column, gold = (found.find_one(ours) for ours in ("response", "id", "gold"))
    options = found.find_list("choices", OPTION_PREFIXES)
    question = found.find_one("question") if kind == "judged" else Column()
    if kind == "judged" and not question.spellings:
        raise table.error("has no question for the grader to read. Pass --column question=NAME.")
    read_gold = gold_reader(gold)
    raws = [RawGold(row, read_gold(row), read_options(row, options)) for row in table.rows]
    ids = [cell_text(id_column.value(row), row, "id") for row in table.rows]
    return pl.DataFrame(
        {
            "id": [given or str(position) for position, given in enumerate(ids, start=1)],
            "response": [_response(row, response) for row in table.rows],
            **gold_columns(read_golds(raws, table), raws),
            "question": [cell_text(question.value(row), row, "question") for row in table.rows],
            "row": [json_text(r.values).encode(errors="backslashreplace") for r in table.rows],
        }
    )


def _response(row: Row, column: Column) -> str:
    value = column.value(row)
    if not isinstance(value, str):
        return cell_text(value, row, "response")
    check_unicode(value, row)
    return value  # A model's text is graded as the model wrote it.
