"""What a rendered verdict holds: the verdict, a table of what moved, then capped details."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ppcv.core.gate.wording import CHECK_HEADER, check_cells, counted, method_rows, points
from ppcv.core.model.check import Check
from ppcv.core.model.text import one_line
from ppcv.core.model.verdict import Verdict

_ROWS_SHOWN = 15
_SETS_DETAILED = 3
# Items under a heading: for a verdict on one set, and for each set of several.
_ITEMS_ALONE, _ITEMS_AMONG_SETS = 21, 5
_ITEMS_ELSEWHERE = 3
_ITEMS_OF = {"Breaking tokens": 5}
# A set with one of these reasons has said all in its row of the table.
_FOLLOWS_SUITE = ("suite unsettled", "with suite")


class Title(NamedTuple):
    """A verdict's subject and headline, and its message. `is_detail` for a set within a model."""

    heading: str
    message: str
    is_detail: bool = False


class Lines(NamedTuple):
    """Plain lines, under a heading or not. An indented line belongs to the one before it."""

    heading: str | None
    lines: Sequence[str]


class Table(NamedTuple):
    """The first row is the header."""

    rows: Sequence[Sequence[str]]


Block = Title | Lines | Table


def summary(verdict: Verdict) -> Iterator[Block]:
    """The verdict with its message, and the table of the sets and slices that moved."""
    subject = verdict.sets[0].entry if len(verdict.sets) == 1 else verdict.entry
    yield Title(f"{one_line(subject)}: {verdict.headline}", one_line(verdict.message))
    if verdict.drift_message:
        yield Lines(None, [verdict.drift_message])
    rows = _rows(verdict)
    if rows[1:]:
        # Changes in length and the like decide nothing, so they follow the scores.
        shown = sorted(rows[:_ROWS_SHOWN], key=lambda row: row[-1] in ("grew", "shrank"))
        header = [
            name if name != "New" or verdict.baseline_model else "Accuracy" for name in CHECK_HEADER
        ]
        columns = zip(header, *shown, strict=True)
        yield Table(list(zip(*(cells for cells in columns if any(cells[1:])), strict=True)))
    if len(rows) > _ROWS_SHOWN:
        yield Lines(None, [f"... and {len(rows) - _ROWS_SHOWN:,} more."])


def details(verdict: Verdict, *, is_whole: bool = False) -> Iterator[Block]:
    """What was compared, and the evidence for the worst sets that did not pass.

    With `is_whole`, a verdict on one set gives all of its evidence, even for a pass.
    """
    if len(verdict.sets) <= 1:
        [own] = verdict.entries
        if is_whole or own.gate != "pass" or own.status != "success":
            yield from set_details(own, None if is_whole else _ITEMS_ALONE)
        else:
            yield Lines(None, list(_facts(own)))
    else:
        yield Lines(None, list(_facts(verdict)))
        failed = [each for each in verdict.sets if _has_own_fault(each)]
        # Beside a set that failed by itself, one that may have fallen by chance only distracts.
        failed = [each for each in failed if each.reason != "suite regressed"] or failed
        if verdict.reason == "no baseline":
            failed = []
        elif verdict.reason == "unfit":
            failed = [each for each in failed if each.reason != "no baseline"]
        # An outage of one server gives every set the message that the verdict already has.
        failed = [
            own for own in failed if own.status != "outage" or own.message not in verdict.message
        ]
        said: list[Block] = []
        for own in failed[:_SETS_DETAILED]:
            yield Title(f"{one_line(own.entry)}: {own.headline}", one_line(own.message), True)
            # Sets often differ from their bases in the same ways.
            evidence = [block for block in _evidence(own, _ITEMS_AMONG_SETS) if block not in said]
            said += evidence
            yield from evidence
            yield from _command(own)
        if more := failed[_SETS_DETAILED:]:
            yield Lines(None, [f"{counted(len(more), 'more set')} did not pass."])
        if failed:
            yield from _broken_elsewhere([own for own in verdict.sets if own not in failed])
    if verdict.sets:
        items = None if is_whole else _ITEMS_AMONG_SETS
        # The summary has the drift check's finding, and the night's page has its figures.
        shared = [each for each in _evidence(verdict, items) if each.heading != "Drift"]
        follows_a_set = verdict.sets[1:] and any(map(_has_own_fault, verdict.sets))
        for each in shared:
            if follows_a_set:
                yield Title(str(each.heading), "", True)
            yield Lines(None, each.lines) if follows_a_set else each


def set_details(verdict: Verdict, items: int | None = _ITEMS_ALONE) -> Iterator[Block]:
    """One set's runs, the figures of its methods, and at most `items` under each heading."""
    yield Lines(None, list(_facts(verdict)))
    # The message already has the figures of a lone method.
    if verdict.reason != "incomplete" and verdict.methods[1:]:
        yield Table(method_rows(verdict.methods))
    yield from _evidence(verdict, items)
    yield from _command(verdict)


def _broken_elsewhere(sets: Sequence[Verdict]) -> Iterator[Block]:
    """The first broken answers of a few sets that have no details of their own."""
    for own in [own for own in sets if own.has_broken_answers][:_SETS_DETAILED]:
        for block in _evidence(own, _ITEMS_ELSEWHERE):
            if str(block.heading).startswith("Broken ("):
                broken, fixed = (
                    max(row[count] for row in own.methods) for count in ("broken", "fixed")
                )
                counts = f"{broken} broken, {fixed} fixed"
                yield Title(f"Answers also broke in {one_line(own.entry)} ({counts})", "", True)
                yield Lines(None, block.lines)


def _command(verdict: Verdict) -> Iterator[Block]:
    if verdict.compare_command:
        aim = "To compare this set's two runs, and list the answers that changed"
        yield Lines(None, [f"{aim}: {verdict.compare_command}"])


def _has_own_fault(own: Verdict) -> bool:
    """Whether a set has details to give. One that only follows its suite has, if its score fell."""
    if own.reason in _FOLLOWS_SUITE:
        return any(row["is_gated"] and row["difference"] < 0 for row in own.methods)
    return own.status != "success" and own.gate != "pass"


def _rows(verdict: Verdict) -> list[tuple[str, ...]]:
    """All sets first, then what did not pass, then what moved. A few sets are all listed."""
    sets = {own.entry: own for own in verdict.sets}
    # An unfinished run's figures count its failed questions as broken.
    unfinished = {own.entry for own in verdict.sets if own.reason == "incomplete"}
    hidden = unfinished | {None} if unfinished else set()
    accuracies = {check.entry: check for check in verdict.checks if check.is_accuracy}
    moved = [check for check in verdict.listed if check.entry not in hidden]

    def cells(check: Check) -> tuple[str, ...]:
        row = check_cells(check, verdict.checks)
        own = sets.get(str(check.entry))
        if own and own.reason == "with suite" and check.is_accuracy:
            return (*row[:-1], "passes with the suite")
        return row

    def set_row(own: Verdict) -> tuple[str, ...]:
        """A set that has no finding of its own: its figures, if it has any, and the reason."""
        if (check := accuracies.get(own.entry)) and own.entry not in hidden:
            row = cells(check)
            return row if own.gate == "pass" else (*row[:-1], str(own.reason))
        reason = own.reason or own.status
        is_scored = own.accuracy is not None and own.entry not in hidden
        size, share = (f"{own.questions:,}", f"{own.accuracy:.1%}") if is_scored else ("", "")
        if reason == "unfit":
            flaw = "too many responses give no answer" if own.accuracy else "no answer is right"
            reason = f"not stored: {flaw}"
        return (one_line(own.entry, 100), size, "", share, "", "", reason)

    overall = [cells(verdict.overall)] if verdict.overall and None not in hidden else []
    if len(sets) <= 1:
        rows = [*overall, *map(cells, moved)]
        return [(re.sub("^all sets", "all questions", subject), *rest) for subject, *rest in rows]
    if overall and not sets.keys() <= accuracies.keys():
        overall = [(re.sub("^all sets", "sets compared", name), *rest) for name, *rest in overall]
    flagged = [check for check in moved if check.gate != "pass" or check.scope == "all"]
    flagged.sort(key=lambda check: check.scope == "slice")
    blocked = [
        own
        for own in verdict.sets
        if own.gate != "pass"
        and own.reason not in (*_FOLLOWS_SUITE, "suite regressed")
        and not any(check.entry == own.entry for check in flagged)
    ]
    listed = [accuracies.get(own.entry) for own in blocked]
    others = [check for check in moved if check not in flagged and check not in listed]
    rows = [*overall, *map(cells, flagged), *map(set_row, blocked), *map(cells, others)]
    steady = [
        check for entry, check in accuracies.items() if entry and check not in (*moved, *listed)
    ]
    return rows + list(map(cells, steady)) if len(rows) + len(steady) <= _ROWS_SHOWN else rows


def _facts(verdict: Verdict) -> Iterator[str]:
    """Both sides' runs and models, the questions compared, and the margin."""
    for side, (model, run_id, tag), meta in (
        (
            "Baseline",
            (verdict.baseline_model, verdict.baseline_run_id, verdict.baseline_tag),
            verdict.baseline_meta,
        ),
        (
            "New" if verdict.baseline_model else "Model",
            (verdict.model, verdict.run_id, verdict.tag),
            verdict.meta,
        ),
    ):
        if model:
            names = (model, run_id and f"run {run_id}", tag and f"tag {tag}")
            labels = (f"{key}={value}" for key, value in meta.items())
            yield one_line(f"{side}: {', '.join(filter(None, (*names, *labels)))}", 400)
    if verdict.coverage:
        yield f"{verdict.coverage} Margin: {points(verdict.margin or 0)}."


def _evidence(verdict: Verdict, items: int | None) -> Iterator[Lines]:
    """Each heading of the evidence, with at most `items` items under it."""
    for heading, lines in verdict.evidence.items():
        starts = [number for number, line in enumerate(lines) if not line.startswith(" ")]
        shown = items and min(items, _ITEMS_OF.get(heading, items))
        is_cut = shown is not None and len(starts) > shown
        yield Lines(heading, [*lines[: starts[shown or 0]], "..."] if is_cut else lines)
