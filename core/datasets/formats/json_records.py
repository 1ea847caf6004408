"""JSON and JSON Lines.

The standard library reads them, not Polars, which gives each column one type and so would turn
a mixed column's values into something else.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any

from ppcv.core.datasets.limits import MAX_NESTING, check_rows
from ppcv.core.datasets.table import Reading, Row, RowError, Table, listed, quoted

_BETWEEN_RECORDS = re.compile(r"(?:[\s,]+|(?://|#).*)*+")
_JSON_LINE = re.compile(r"\{.*+(?=\n*\Z|\n+\{)")
# Reporting a broken line takes a pass over the file.
_MAX_BROKEN_LINES = 100
_TOO_DEEP = f"values are nested more than {MAX_NESTING} deep. Flatten the record."


class _RepeatedKeyError(ValueError):
    pass


def parse_json(text: str, table: Table) -> None:
    """Fill the table from JSON records: one after another, in an array, or inside an object."""
    name, reading = table.name, table.reading
    records = list(_read_records(text, table))
    place = f"{name}, line"
    unwrap = _only_list if reading.reader else _inner_records
    is_document = len(records) == 1 and not (reading.reader and text.lstrip()[0] == "[")
    if is_document and (inner := unwrap(records[0][1], table)) is not None:
        place, records = f"{name}, record", list(enumerate(inner, start=1))
    elif len(records) > 1 and records[0][0] == records[-1][0]:  # They are all on one line.
        place, records = f"{name}, record", list(enumerate((r for _, r in records), start=1))
    check_rows(len(records), name, "records")
    for number, value in records:
        is_text = isinstance(value, str) and reading.required != "id"
        row = Row(place, number, {reading.required: value} if is_text else value)
        if not isinstance(row.values, dict):
            problem = f"{quoted(json.dumps(value, default=float))} is not a record."
            remedy = f'Write an object, as in {{"{reading.required}": "..."}}.'
            table.add_fault(row, row.error(f"{problem} {remedy}"))
        elif _is_deeper_than(value, MAX_NESTING):
            table.add_fault(row, row.error(_TOO_DEEP))
        else:
            table.rows += [row._replace(values=each) for each in _flatten(row.values, reading)]


def _flatten(record: dict[str, Any], reading: Reading) -> list[dict[str, Any]]:
    """The questions that a record lists under a passage, each with that record's other fields."""
    lists = [key for key, value in record.items() if _lists_questions(value)]
    if reading.required != "question" or len(lists) != 1 or _has_question(record):
        return [record]
    if reading.reader or "." in reading.columns.get("question", ""):
        return [record]
    shared = {
        f"{lists[0]}_{key}" if "id" in reading.roles_of([key]) else key: value
        for key, value in record.items()
        if key != lists[0]
    }
    return [shared | each for item in record[lists[0]] for each in _flatten(item, reading)]


def _lists_questions(value: Any, depth: int = 3) -> bool:
    """Whether this is a list of objects with questions in them, at most `depth` lists down."""
    if not (depth and isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        return False
    return any(
        _has_question(item) or any(_lists_questions(inner, depth - 1) for inner in item.values())
        for item in value[:50]
    )


def _has_question(record: dict[str, Any]) -> bool:
    return any(key.lower() in ("question", "query", "problem", "prompt") for key in record)


def _read_records(text: str, table: Table) -> Iterator[tuple[int, Any]]:
    """Each top-level value, or item of a top-level array, with the line that it starts on."""
    decoder = json.JSONDecoder(object_pairs_hook=_reject_repeated_keys, parse_float=Decimal)
    position, counted_to, line = 0, 0, 1
    in_array = has_closed_array = False
    while True:
        gap = _BETWEEN_RECORDS.match(text, position)
        position = gap.end() if gap else position
        line += text.count("\n", counted_to, position)
        counted_to = position
        if position == len(text):
            break
        if text[position] == ("]" if in_array else "["):
            if has_closed_array and not re.match(r"\[\s*\{", text[position : position + 200]):
                raise table.line(line).error("the row is a list. Write it as an object.")
            has_closed_array, in_array = in_array, not in_array
            position += 1
            continue
        try:
            value, position = _decode_at(decoder, text, position, table.line(line))
        except RowError as error:
            # Only in JSON Lines is it certain where the next record starts.
            whole_line = None if in_array else _JSON_LINE.match(text, position)
            if not whole_line or len(table.faults) >= _MAX_BROKEN_LINES:
                raise
            table.add_fault(table.line(line), error)
            position = whole_line.end()
        else:
            yield line, value
    if in_array:
        raise table.line(line).error("the file ends before its array does. Export it again.")


def _decode_at(decoder: json.JSONDecoder, text: str, position: int, row: Row) -> tuple[Any, int]:
    """The JSON value at `position` and the offset of its end, or a RowError with a remedy."""
    try:
        return decoder.raw_decode(text, position)
    except json.JSONDecodeError as error:
        remedy = "Correct it there."
        if "escape" in error.msg:
            remedy = "Double each backslash, as in \\\\sqrt."
        elif text[: error.pos + 1].rstrip("}] \n\t").endswith(","):
            remedy = "Remove the comma after the last item, or add what should follow it."
        raise row.error(
            f"the record is not valid JSON ({error.msg.removesuffix(' at')} at line "
            f"{error.lineno}, column {error.colno}). {remedy}"
        ) from error
    except _RepeatedKeyError as error:
        raise row.error(f"the key {error} appears twice. Keep one.") from error
    except RecursionError as error:
        raise row.error(_TOO_DEEP) from error
    except (ValueError, InvalidOperation) as error:
        raise row.error("a number is too long to read. Put it in quotes.") from error


def _reject_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        raise _RepeatedKeyError(quoted(Counter(key for key, _ in pairs).most_common(1)[0][0]))
    return values


def _is_deeper_than(value: Any, depth: int) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    nested = [item for item in items if isinstance(item, dict | list)]
    return bool(nested) and (depth <= 1 or any(_is_deeper_than(item, depth - 1) for item in nested))


def _inner_records(document: Any, table: Table) -> list[Any] | None:
    """The records inside a file's only object, or None if that object is itself a record."""
    reading = table.reading
    if not isinstance(document, dict) or not document:
        return None

    def is_record(value: Any) -> bool:
        return isinstance(value, dict) and reading.required in reading.roles_of(value)

    own = [value for key, value in document.items() if is_record({key: value})]
    if any(not isinstance(value, list | dict) for value in own):
        return None
    lists = [
        key
        for key, value in document.items()
        if isinstance(value, list) and (any(map(is_record, value[:50])) or _lists_questions(value))
    ]
    if len(lists) > 1:
        raise table.error(f"holds several lists of records, {listed(lists)}. Save one by itself.")
    if lists and not (own and "." in reading.columns.get(reading.required, "")):
        if document.keys() & {"context", "passage"} and _lists_questions(document[lists[0]]):
            return None
        if len(document) > 1:
            table.note(f"read the records under {quoted(lists[0])}.")
        return list(document[lists[0]])
    if own:
        return _rows_from_columns(document, own[0])
    if all(map(is_record, document.values())):
        return [
            record if "id" in reading.roles_of(record) else {"id": key, **record}
            for key, record in document.items()
        ]
    return None


def _only_list(document: Any, table: Table) -> list[Any] | None:
    """For a reader: the one list of objects in a .json file's only object."""
    if not (isinstance(document, dict) and table.name.lower().endswith(".json")):
        return None
    lists = [value for value in document.values() if isinstance(value, list) and value]
    records = [items for items in lists if all(isinstance(item, dict) for item in items)]
    return records[0] if len(records) == 1 else None


def _rows_from_columns(document: dict[str, Any], first: Any) -> list[Any] | None:
    """Rows from an object of columns, which pandas writes by default."""
    columns = document.values()
    if isinstance(first, list):
        if any(isinstance(item, dict) for item in first):
            return None
        if all(isinstance(column, list) and len(column) == len(first) for column in columns):
            return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    elif all(map(str.isdecimal, first)) and all(
        isinstance(column, dict) and column.keys() == first.keys() for column in columns
    ):
        return [{name: column[key] for name, column in document.items()} for key in first]
    return None
