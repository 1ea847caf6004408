"""A night in plain lines: the evidence first, and the verdicts last, where a log ends."""

import shlex
from collections.abc import Iterator

from ppcv.core.model.money import money
from ppcv.core.monitoring.compare import wording
from ppcv.core.monitoring.compare.flip_wording import flip_lines
from ppcv.core.monitoring.nightly.results import EntryResult, Night
from ppcv.core.store import Database

_ACCURACY = """
select method, accuracy, correct, questions, ci_low, ci_high, generated_tokens, cost
from method_accuracy where run_id = ? and questions > 0
order by method not in ('cot', 'ppcv'), method
"""


def verdict_lines(night: Night) -> Iterator[str]:
    when = f", night {night.night}" if night.night else ""
    remarks = {
        ", but a gate cannot fail": any(e.cannot_fail for e in night.entries),
        ", and the model changed": any(e.drift and e.drift.is_changed for e in night.entries),
    }
    remark = "".join(words for words, holds in remarks.items() if holds)
    yield f"Suite {night.suite}{when}: {night.status.upper()}{remark}"
    for entry in night.entries:
        yield f"  {entry.entry}: {entry.status}. {entry.message}"
        if entry.drift:
            yield f"    {entry.drift.sentence}"
        if entry.compare_command:
            yield f"    {entry.compare_command}"
    yield from (f"  {wording.one_line(problem)}" for problem in night.problems)


def evidence_lines(night: Night, database: Database, *, limit: int | None = None) -> Iterator[str]:
    """Each entry's figures and, after a regression, up to `limit` of its broken questions."""
    for entry in night.entries:
        if entry.run:
            yield f"== {wording.name_of(entry.run)} on {wording.one_line(entry.run['model'])}"
            if entry.comparison:
                yield from _comparison_lines(entry, database, limit)
            else:
                yield from accuracy_lines(database, entry.run["run_id"])
            yield ""


def accuracy_lines(database: Database, run_id: str) -> Iterator[str]:
    found = database.query(_ACCURACY, [run_id])
    rows = [
        (method, f"{share:.1%} ({n}/{of})", f"{low:.1%} to {high:.1%}", f"{tokens:,}", money(cost))
        for method, share, n, of, low, high, tokens, cost in found.rows()
    ]
    if rows:
        priced = "cost" * bool(found["cost"].count())
        yield from wording.aligned(
            [("method", "accuracy", "95% interval", "tokens", priced), *rows]
        )
    else:
        yield "No finished question has a gold, so there is no accuracy."


def _comparison_lines(entry: EntryResult, database: Database, limit: int | None) -> Iterator[str]:
    comparison = entry.comparison
    assert comparison is not None
    yield f"Against the baseline {wording.name_of(comparison.base)}."
    yield from wording.figure_lines(comparison)
    if entry.drift:
        yield from entry.drift.evidence_lines()
    yield ""
    yield from wording.difference_lines(comparison)
    if entry.status == "regression":
        yield from flip_lines(comparison, "broken", limit=limit)
        run_id, db = comparison.new["run_id"], shlex.quote(str(database.path))
        yield ""
        yield f"A question's whole trace: ppcv show {run_id} QUESTION_ID --db {db}"
        yield f"To accept this run as the baseline: ppcv baseline {run_id} --db {db}"
