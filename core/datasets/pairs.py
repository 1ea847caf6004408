"""Questions paired with paraphrases from anywhere, to be vetted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ppcv.core.datasets.cells import cell_text
from ppcv.core.datasets.choices import OPTION_PREFIXES, read_options
from ppcv.core.datasets.columns import CHOICE_NAMES, ID_NAMES, Columns
from ppcv.core.datasets.formats import read_table
from ppcv.core.datasets.in_memory import apply_reader
from ppcv.core.datasets.layout import QUESTION_COLUMNS
from ppcv.core.datasets.questions import read_questions
from ppcv.core.datasets.table import DecimalMark, Reading, Table

_COLUMNS = {
    "question": (*QUESTION_COLUMNS["question"], "original"),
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
    reader: str | None = None,
) -> list[Pair]:
    """Read one pair a row, or every paraphrase of a question file. A missing id is the position."""
    reading = Reading(_COLUMNS, columns or {}, encoding, sheet, decimal, reader=reader)
    table = apply_reader(read_table(Path(path), reading))
    found = Columns(table)
    question, paraphrase, id_column = map(found.find_one, ("question", "paraphrase", "id"))
    if not paraphrase:
        return _pairs_in_question_file(table)
    option_columns = found.find_list("choices", OPTION_PREFIXES)
    pairs = []
    for position, row in enumerate(table.rows, start=1):
        original = cell_text(question.value(row), row, "question")
        if not original:
            raise row.error("the question is empty. Fill it in or remove the row.")
        options = read_options(row, option_columns)
        pairs.append(
            Pair(
                cell_text(id_column.value(row), row, "id") or str(position),
                original,
                cell_text(paraphrase.value(row), row, "paraphrase"),
                tuple(options.texts if options else ()),
            )
        )
    return pairs


def _pairs_in_question_file(table: Table) -> list[Pair]:
    columns = {**table.reading.columns, "context": ""}
    reading = replace(table.reading, usual_names=QUESTION_COLUMNS, columns=columns)
    questions = replace(table, reading=reading)
    is_unmapped = "paraphrase" not in table.reading.columns
    if not (is_unmapped and Columns(questions).find_list("paraphrases", ("paraphrase",))):
        raise replace(table, reading=Reading({"paraphrase": ()})).missing_column(table.columns)
    return [
        Pair(f"{row['question_id']}/{number}", row["question"], text, tuple(row["choices"] or ()))
        for row in read_questions(questions).iter_rows(named=True)
        for number, text in enumerate(row["paraphrases"] or (), start=1)
    ]
