"""Questions paired with paraphrases from anywhere, to be vetted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ppcv.core.datasets.cells import cell_text
from ppcv.core.datasets.choices import OPTION_PREFIXES, read_options
from ppcv.core.datasets.columns import (
    CHOICE_NAMES,
    ID_NAMES,
    QUESTION_NAMES,
    Columns,
    missing_column,
)
from ppcv.core.datasets.formats import read_table
from ppcv.core.datasets.questions import QUESTION_COLUMNS, read_questions
from ppcv.core.datasets.table import DecimalMark, Reading, Table

_COLUMNS = {
    "question": (*QUESTION_NAMES, "original"),
    "paraphrase": ("paraphrase", "rewording", "rewrite"),
    "id": ID_NAMES,
    "choices": CHOICE_NAMES,
}


@dataclass(frozen=True)
class Pair:
    id: str
    question: str
    paraphrase: str
    choices: tuple[str, ...]


def read_pairs(
    path: str | Path,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
) -> list[Pair]:
    """A pair a row, known by its position if it has no id; or a question file's paraphrases."""
    reading = Reading(_COLUMNS, columns or {}, encoding, sheet, decimal)
    table = read_table(Path(path), reading)
    found = Columns(table, reading)
    question, paraphrase, id_column = map(found.find_one, ("question", "paraphrase", "id"))
    if paraphrase is None:
        return _of_question_file(table, reading)
    option_columns = found.find_list("choices", OPTION_PREFIXES)
    pairs = []
    for position, row in enumerate(table.rows, start=1):
        original = cell_text(question and question.value(row), row, "question")
        if not original:
            raise row.error("the question is empty. Fill it in or remove the row.")
        options = read_options(row, option_columns)
        pairs.append(
            Pair(
                cell_text(id_column and id_column.value(row), row, "id") or str(position),
                original,
                cell_text(paraphrase.value(row), row, "paraphrase"),
                tuple(options.texts if options else ()),
            )
        )
    return pairs


def _of_question_file(table: Table, reading: Reading) -> list[Pair]:
    of_questions = replace(reading, usual_names=QUESTION_COLUMNS)
    if "paraphrase" in reading.columns or not Columns(table, of_questions).find_list(
        "paraphrases", ("paraphrase",)
    ):
        raise missing_column(table.name, table.columns, Reading({"paraphrase": ()}))
    return [
        Pair(f"{row['question_id']}/{number}", row["question"], text, tuple(row["choices"] or ()))
        for row in read_questions(table, of_questions).iter_rows(named=True)
        for number, text in enumerate(row["paraphrases"] or (), start=1)
    ]
