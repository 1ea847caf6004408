"""Writing questions to a file that `load_dataset` reads back unchanged."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from ppcv.core.datasets.export import check_writable, write_frame
from ppcv.core.datasets.load import load_dataset
from ppcv.core.datasets.table import name_key
from ppcv.core.model.errors import InputError

_SUFFIXES = (".jsonl", ".csv", ".parquet")
# Another column under one of these names would be read as a part of the question.
_RESERVED = (
    *("id", "question", "answer", "choices", "paraphrases", "body", "passage", "context"),
    *("systemprompt", "unit", "aliases", "tools"),
)
_CONTEXT = {"context": "passage", "system_prompt": "system_turn", "unit": "unit", "tools": "tools"}
_READ_BACK = (
    *("question_id", "question", "gold", "choices", "paraphrases", "earlier_turns"),
    *_CONTEXT.values(),
)


def check_target(path: Path, source: str) -> None:
    """Raise unless questions can be written to `path` without overwriting their `source`."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"Cannot write questions to {path}. End it in {', '.join(_SUFFIXES)}.")
    check_writable(path)
    if path.resolve() == Path(source).resolve():
        raise InputError(f"{path} is the dataset itself. Give --out another file.")


def write_questions(questions: pl.DataFrame, path: Path) -> list[str]:
    """Write a dataset's questions. Returns the ids of any that the format could not hold."""
    as_chats = bool(questions["earlier_turns"].count())
    verbatim = set(questions["kind"]) & {"json", "judged", "open"}
    rows = [_file_row(question, as_chats) for question in questions.iter_rows(named=True)]
    write_frame(pl.DataFrame(rows, infer_schema_length=None, strict=False), path)
    try:
        columns = {"context": "context" if questions["passage"].count() else ""}
        again = load_dataset(path, columns=columns, kind=next(iter(verbatim), None)).questions
        read = set(map(repr, again.select(_READ_BACK).rows()))
    except InputError as error:
        raise InputError(
            f"{path} was written, but does not read back. Try a .jsonl file. {error}"
        ) from error
    return [row[0] for row in questions.select(_READ_BACK).rows() if repr(row) not in read]


def _file_row(question: dict[str, Any], as_chat: bool) -> dict[str, Any]:
    """A question as a row of the file. An extra column with a reserved name gets `file_` first."""
    row = {"id": question["question_id"], "question": question["question"]}
    if as_chat:
        earlier = json.loads(question["earlier_turns"] or "[]")
        row["question"] = [*earlier, {"role": "user", "content": question["question"]}]
    row |= {name: question[ours] for name, ours in _CONTEXT.items() if question[ours]}
    if question["choices"]:
        row["choices"] = {"label": question["labels"], "text": question["choices"]}
    row |= {"answer": question["gold"], "paraphrases": question["paraphrases"] or []}
    for name, value in json.loads(question["extra"]).items():
        row[f"file_{name}" if name_key(name) in _RESERVED else name] = value
    return row
