"""Finding JSON in a response, and comparing it as a value: spacing and key order do not count."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal

from ppcv.core.scoring.statements import Extraction, find_statements, is_counterfactual

_MAX_TRIES = 200
_OPENING = re.compile(r'\{(?=\s*["}\']|\s*\w+:|\s*\Z)|\[')
_FENCED = re.compile(r"```(?i:json)?\s*(.*?)```", re.DOTALL)
_DENIAL = re.compile(
    r"(?i)(?:\bnot|n['’]t|\bnever|\b(?:rather than|instead of))(?: be)?\s+(?:`+(?:json)?\s*)?$"
)
_SEPARATOR = re.compile(r"(?i)(?:[\s,;`]|</?\w+>|\b(?:json|and|or)\b)*")


def extract_json(text: str, *, is_truncated: bool) -> Extraction | None:
    """The last object or array that the response asserts. One in a code fence comes first.

    There is no answer if it directly follows another value, as a second tool call does.
    """
    spans = _outermost_spans(text)
    last = spans[-1] if spans else (0, 0)
    if not is_truncated:
        fenced = [block.span(1) for block in _FENCED.finditer(text)]
        stated = [(each.start, each.end) for each in find_statements(text)[-1:]]
        places = [(0, len(text)), *reversed(fenced), *stated]
        places = [place for place in places if not _is_denied(text, place[0])]
        last = next((place for place in places if _value_in(text, *place)), last)
    answer, start = _value_in(text, *last), last[0]
    before = [span for span in spans if span[1] <= start][-1:]
    is_one_of_several = any(
        _SEPARATOR.fullmatch(text, end, start) and _value_in(text, begin, end) not in (None, answer)
        for begin, end in before
    )
    return Extraction(answer, start) if answer and not is_one_of_several else None


def share_of_right_fields(answer: str, gold: str) -> float:
    """The share of the fields in either JSON value that both have with the same value.

    Nested objects count by their fields. An array is one field, unless it is the whole value.
    """
    if not (canonical(answer) and canonical(gold)):
        return 0.0
    given, wanted = (dict(_fields(json.loads(canonical(each) or ""))) for each in (answer, gold))
    return len(given.items() & wanted.items()) / len(given.keys() | wanted.keys())


def canonical(text: str) -> str | None:
    """The JSON value in one fixed spelling, or None if the text is not strict JSON."""
    try:
        value = json.loads(text, parse_float=_number, object_pairs_hook=_object)
        spelled = json.dumps(value, sort_keys=True, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError, ArithmeticError):
        return None
    return spelled.encode(errors="backslashreplace").decode()


def _value_in(text: str, start: int, end: int) -> str | None:
    """The canonical JSON of this span, less a final stop. None if it is not JSON."""
    return canonical(text[start:end].strip().removesuffix("."))


def _is_denied(text: str, start: int) -> bool:
    """Whether the words just before `start` deny the value that begins there."""
    return bool(_DENIAL.search(text[max(0, start - 40) : start]))


def _outermost_spans(text: str) -> list[tuple[int, int]]:
    """Where each object or array is that is not inside another, nor denied or only supposed."""
    spans: list[tuple[int, int]] = []
    end = 0
    for _ in range(_MAX_TRIES):
        if not (opening := _OPENING.search(text, end)):
            break
        start, end = opening.start(), _end_of_brackets(text, opening.start())
        if _is_denied(text, start):
            continue
        if spans and is_counterfactual(text, start):
            continue
        value = canonical(text[start:end])
        # "[1]" or "[sic]" after an answer is prose. A broken object is kept, as a wrong answer.
        if opening[0] == "{" or not spans or (value and not re.fullmatch(r"\[\d*\]", value)):
            spans.append((start, end))
    return spans


def _fields(value: object, path: tuple[object, ...] = ()) -> Iterator[tuple[object, str]]:
    """The path and the JSON text of each field."""
    if value and (isinstance(value, dict) or (isinstance(value, list) and not path)):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _fields(each, (*path, key))
    else:
        yield path, json.dumps(value)


def _end_of_brackets(text: str, start: int) -> int:
    """The offset after the bracket that closes the one at `start`, or else the text's end."""
    depth = 0
    for token in re.compile(r'"(?:[^"\\\n]|\\.)*+"|[][{}]').finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth == 0:
            return token.end()
    return len(text)


def _number(written: str) -> int | float:
    """Read a decimal, so that 1.0 is the same value as 1."""
    exact = Decimal(written)
    return int(exact) if exact.adjusted() < 100 and exact == int(exact) else float(exact)


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Build an object, and refuse one with a repeated key."""
    if len(dict(pairs)) < len(pairs):
        raise ValueError("A key with two values is a hedge.")
    return dict(pairs)
