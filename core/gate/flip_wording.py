"""The questions that flipped, each with the place where the two runs parted."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import polars as pl

from ppcv.core.gate.records import NamedQuestion
from ppcv.core.model.method import COT
from ppcv.core.model.text import MISSES, answer_text, one_line
from ppcv.core.store.tables import Row

_QUESTION_WIDTH = 90
_GOLD_WIDTH = 80
_IDS_SHOWN = 5
_CAUSES = {
    "truncated": "have no answer, because max_tokens cut them off",
    "unparsed": "state no answer",
    "refused": "were refused by the provider",
    "error": "failed with an error",
}


def flip_section(flips: pl.DataFrame, flip: str, limit: int | None) -> dict[str, list[str]]:
    """A set's questions with this kind of flip, as lines under a heading. Empty if it has none.

    Only the whole list, with no `limit`, says where each question's responses first differ.
    """
    gated = flips.filter("is_gated")
    is_plain = set(gated["method"]) == {COT.name}
    rows = gated.filter(flip=flip).iter_rows(named=True)
    questions = [list(own) for _, own in groupby(rows, itemgetter("question_id"))]
    causes = " ".join(_causes([own[0] for own in questions])) * (flip == "broken")
    lines = [causes] * bool(causes)
    for own in questions[:limit]:
        lines += _question_lines(own, is_plain)
        lines += _parting_lines(own) if limit is None else ()
    if limit is not None and len(questions) > limit:
        lines.append(f"... and {len(questions) - limit} more.")
    if flip == "broken" and limit is None:
        lines.append("The first difference is often just wording. The mistake may come later.")
    return {f"{flip.capitalize()} ({len(questions)})": lines} if questions else {}


def narrow_gain_section(
    questions: Sequence[NamedQuestion], limit: int | None
) -> dict[str, list[str]]:
    """The questions that gained only as first worded, under a heading. Empty if there are none."""
    is_one_set = len({each.entry for each in questions}) == 1
    lines = [
        one_line(f"{'' if is_one_set else entry} {name}: {one_line(text, _QUESTION_WIDTH)}")
        for entry, name, text in questions[:limit]
    ]
    return {f"Gained only as first worded ({len(questions)})": lines} if lines else {}


def _causes(rows: list[Row]) -> Iterator[str]:
    """A sentence for each reason why several of these questions got no answer."""
    for verdict, cause in _CAUSES.items():
        ids = [
            one_line(row["question_id"])
            for row in rows
            if row["new_answer"] is None and row["new_verdict"] == verdict
        ]
        if ids[1:]:
            named = ", ".join(ids[:_IDS_SHOWN] + ["..."] * (len(ids) > _IDS_SHOWN))
            yield f"{len(ids)} of these responses {cause} ({named})."


def _question_lines(rows: list[Row], is_plain: bool) -> Iterator[str]:
    """One question, and its answers under each method and score.

    If `is_plain`, only plain decoding changed, and the method is not named.
    """
    first = rows[0]
    golds = dict.fromkeys(first[f"{side}_gold"] or "none" for side in ("base", "new"))
    changes = (_change(row, is_plain) for row in rows)
    yield f"{one_line(first['question_id'])}: {one_line(first['question'], _QUESTION_WIDTH)}"
    yield f"  {'; '.join(changes)}; gold: {one_line(', now '.join(golds), _GOLD_WIDTH)}"


def _parting_lines(rows: list[Row]) -> Iterator[str]:
    """Where one question's responses first differ, and which branches won."""
    first = rows[0]
    yield f"  {_parting(first)}"
    for row in rows if first["is_same_path"] or len(rows) == 1 else ():
        if not row["score_name"] and (row["base_branch_token"] or row["new_branch_token"]):
            before, after = _winner(row, "base"), _winner(row, "new")
            now = " both times" if before == after else f", now {after}"
            yield f"  {row['method']} chose {before}{now}"


def _change(row: Row, is_plain: bool) -> str:
    """A method's answer, or a named score, before and now."""
    if name := row["score_name"]:
        subject = "score" if is_plain else row["method"]
        return f"{subject} {one_line(name)}: {_scores(row)}"
    if row["method"] == "all-wordings":
        return f"mean score over wordings: {_scores(row)}"
    subject = "answer" if is_plain else row["method"]
    return f"{subject}: was {_answer(row, 'base')}, now {_answer(row, 'new')}"


def _scores(row: Row) -> str:
    return f"was {row['base_score']:.2g}, now {row['new_score']:.2g}"


def _answer(row: Row, side: str) -> str:
    """One side's answer, or its verdict if it has none, with any partial score."""
    answer, verdict = row[f"{side}_answer"], row[f"{side}_verdict"]
    cause = f" ({MISSES.get(verdict, verdict)})" * (verdict != "unparsed")
    said = f"missing{cause}" if answer is None else answer_text(answer)
    score = row[f"{side}_score"]
    return said if score in (0, 1) else f"{said} (scores {score:.2g})"


def _parting(row: Row) -> str:
    """Where the two plain responses first differ."""
    if row["is_same_path"] is None:
        return "one of the runs has no response"
    if row["is_same_path"]:
        return "the responses are the same"
    positions = dict.fromkeys(str(row[f"{side}_position"]) for side in ("base", "new"))
    place = "" if row["new_position"] is None else f" at token {'/'.join(positions)}"
    context = f", after {row['text_before']!r}" if row["text_before"] else ""
    tokens = f"the baseline has {_token(row, 'base')}, and the new run has {_token(row, 'new')}"
    return f"first difference{place}{context}: {tokens}"


def _winner(row: Row, side: str) -> str:
    """The token that starts the branch that won on this side."""
    position = row[f"{side}_branch_position"]
    return "no branch" if position is None else f"{_token(row, f'{side}_branch')} at {position}"


def _token(row: Row, prefix: str) -> str:
    """A token in quotes with its probability, or "the end" if there is none."""
    token, probability = row[f"{prefix}_token"], row[f"{prefix}_probability"]
    if token is None:
        return "the end"
    return repr(token) + ("" if probability is None else f" (probability {probability:.2g})")
