"""The questions that flipped, each with the place where the two runs parted."""

from collections.abc import Iterator

from ppcv.core.gate.comparison import Comparison
from ppcv.core.model.text import one_line
from ppcv.core.store.tables import Row

_QUESTION_WIDTH = 90
_ANSWER_WIDTH = 40


def flip_section(comparison: Comparison, flip: str, limit: int | None) -> dict[str, list[str]]:
    flips = comparison.flips.filter("is_gated", flip=flip)
    questions = flips.partition_by("question_id", maintain_order=True)
    lines = [line for each in questions[:limit] for line in _question_lines(each.to_dicts())]
    if limit is not None and len(questions) > limit:
        lines.append(f"... and {len(questions) - limit} more, which `ppcv compare` lists.")
    return {f"{flip.capitalize()} ({len(questions)})": lines} if lines else {}


def _question_lines(rows: list[Row]) -> Iterator[str]:
    first = rows[0]
    golds = dict.fromkeys(first[f"{side}_gold"] or "none" for side in ("base", "new"))
    changes = (f"{row['method']} {_answer(row, 'base')} -> {_answer(row, 'new')}" for row in rows)
    yield f"{one_line(first['question_id'])}: {one_line(first['question'], _QUESTION_WIDTH)}"
    yield f"  gold {one_line(' -> '.join(golds), 2 * _ANSWER_WIDTH)}; {'; '.join(changes)}"
    yield f"  {_parting(first)}"
    for row in rows if first["is_same_path"] or len(rows) == 1 else ():
        if row["base_branch_token"] is not None or row["new_branch_token"] is not None:
            before, after = _winner(row, "base"), _winner(row, "new")
            now = " both times" if before == after else f", now {after}"
            yield f"  {row['method']} chose {before}{now}"


def _answer(row: Row, side: str) -> str:
    answer = row[f"{side}_answer"]
    said = f"({row[f'{side}_verdict']})" if answer is None else one_line(answer, _ANSWER_WIDTH)
    score = row[f"{side}_score"]
    return said if score in (0, 1) else f"{said} (scores {score:.2g})"


def _parting(row: Row) -> str:
    if row["is_same_path"] is None:
        return "one of the runs has no path"
    if row["is_same_path"]:
        return "the paths are the same"
    positions = dict.fromkeys(str(row[f"{side}_position"]) for side in ("base", "new"))
    place = "(by words)" if row["new_position"] is None else f"at token {'/'.join(positions)}"
    context = f" after {row['text_before']!r}" if row["text_before"] else ""
    return f"paths part {place}{context}: {_token(row, 'base')} -> {_token(row, 'new')}"


def _winner(row: Row, side: str) -> str:
    position = row[f"{side}_branch_position"]
    return "no branch" if position is None else f"{_token(row, f'{side}_branch')} at {position}"


def _token(row: Row, prefix: str) -> str:
    token, probability = row[f"{prefix}_token"], row[f"{prefix}_probability"]
    if token is None:
        return "the end"
    return repr(token) + ("" if probability is None else f" (p {probability:.3f})")
