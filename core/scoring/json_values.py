"""The kind json: answers are equal as values, whatever their spacing or order of keys."""

import json
import re
from decimal import Decimal

from ppcv.core.scoring.statements import Extraction, find_statements

_MAX_TRIES = 200
_OPENING = re.compile(r'\{(?=\s*["}\']|\s*\w+:|\s*\Z)|\[')
_FENCED = re.compile(r"```(?i:json)?\s*(.*?)```", re.DOTALL)


def extract_json(text: str, *, is_truncated: bool) -> Extraction | None:
    """The last object or array that is not part of another. One in a code fence comes first."""
    if not is_truncated:
        fenced = [block.span(1) for block in _FENCED.finditer(text)]
        stated = [(each.start, each.end) for each in find_statements(text)[-1:]]
        for start, end in [(0, len(text)), *reversed(fenced), *stated]:
            if answer := canonical(text[start:end].strip().removesuffix(".")):
                return Extraction(answer, start)
    found: list[Extraction | None] = []
    position = 0
    while len(found) < _MAX_TRIES and (opening := _OPENING.search(text, position)):
        start, position = opening.start(), _end_of_brackets(text, opening.start())
        answer = canonical(text[start:position])
        # "[1]" or "[sic]" after an answer is prose. A broken object is a wrong last word.
        if opening[0] == "{" or not found or (answer and not re.fullmatch(r"\[\d*\]", answer)):
            found.append(Extraction(answer, start) if answer else None)
    return found[-1] if found else None


def canonical(text: str) -> str | None:
    """One spelling for each value, or None if this is not strict JSON."""
    try:
        value = json.loads(text, parse_float=_number, object_pairs_hook=_object)
        spelled = json.dumps(value, sort_keys=True, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError, ArithmeticError):
        return None
    return spelled.encode(errors="backslashreplace").decode()


def _end_of_brackets(text: str, start: int) -> int:
    depth = 0
    for token in re.compile(r'"(?:[^"\\\n]|\\.)*+"|[][{}]').finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth == 0:
            return token.end()
    return len(text)


def _number(written: str) -> int | float:
    exact = Decimal(written)
    return int(exact) if exact.adjusted() < 100 and exact == int(exact) else float(exact)


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("A key with two values is a hedge.")
    return dict(pairs)
