"""How a night went: a verdict for each model."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ppcv.core.gate.layout import details, summary
from ppcv.core.gate.rendering import plain_lines
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.text import one_line
from ppcv.core.model.verdict import EXIT_CODES, Status, Verdict, worst, worst_first
from ppcv.core.store.tables import Row


@dataclass(frozen=True)
class Night:
    """One night of one suite.

    `verdicts` are those of its models, and of entries that never reached the gate. `problems` are
    what went wrong outside them, and `page` is the night's HTML page.
    """

    suite: str
    night: str | None
    verdicts: tuple[Verdict, ...] = field(repr=False)
    problems: tuple[str, ...] = ()
    page: Path | None = None

    @property
    def status(self) -> Status:
        return worst(*(verdict.status for verdict in self.all_verdicts()))

    @property
    def entries(self) -> tuple[Verdict, ...]:
        """The verdict of each suite entry."""
        return tuple(entry for verdict in self.verdicts for entry in verdict.entries)

    @property
    def headline(self) -> str:
        when = f", night {self.night}" if self.night else ""
        words = f"Suite {self.suite}{when}: {self.status.upper()}"
        if remarks := {verdict.drift_remark for verdict in self.verdicts} - {None}:
            return f"{words}, and {' and '.join(sorted(map(str, remarks)))}"
        is_first = all(verdict.gate == "baseline" for verdict in self.verdicts)
        return words + " (no baseline yet, so nothing was compared)" * is_first

    def all_verdicts(self) -> list[Verdict]:
        """The verdicts and a failure for each problem, the worst first."""
        failures = (Verdict(self.suite, "failure", problem) for problem in self.problems)
        return worst_first([*self.verdicts, *failures])

    def without_database(self) -> "Night":
        """The night for a reader on another machine, as after a CI job: no command or full path."""
        verdicts = tuple(
            replace(each, sets=tuple(replace(own, compare_command=None) for own in each.sets))
            for each in self.verdicts
        )
        return replace(self, verdicts=verdicts, page=self.page and Path(os.path.relpath(self.page)))

    def summary(self) -> Iterator[str]:
        """The headline, then each verdict with its table and its worst set's compare command."""
        return self._lines(with_details=False)

    def lines(self) -> Iterator[str]:
        """The summary, with details of what did not pass."""
        return self._lines(with_details=True)

    def _lines(self, *, with_details: bool) -> Iterator[str]:
        yield self.headline
        for number, verdict in enumerate(self.all_verdicts()):
            yield from [""] * (number > 0 and with_details)
            yield from plain_lines(summary(verdict))
            if with_details:
                yield from plain_lines(details(verdict))
            elif command := verdict.entries[0].compare_command:
                yield f"  {command}"
        if self.page:
            yield f"The night's page: {self.page}"
        if with_details and self.status != "success":
            yield self.headline  # Again, for whoever reads only the end of a log.

    def to_dict(self) -> Row:
        """What `ppcv nightly --json` prints, and the webhook gets."""
        return {
            "status": self.status,
            "suite": self.suite,
            "night": self.night,
            "models": [verdict.to_dict() for verdict in self.verdicts if verdict.sets],
            "entries": [entry.to_dict() for entry in self.entries],
            "problems": list(self.problems),
        }


class UnforeseenError(PpcvError):
    """A fault in ppcv or in a user's code, and so no outage."""


def error_verdict(entry: str, error: PpcvError) -> Verdict:
    """The verdict of an entry that ended in this error: a failure, or else an outage."""
    is_bad_input = isinstance(error, InputError)
    status: Status = "failure" if isinstance(error, InputError | UnforeseenError) else "outage"
    return Verdict(entry, status, one_line(str(error)), is_bad_input=is_bad_input)


def exit_code(nights: list[Night]) -> int:
    """That of the worst night, or 2 if every entry had bad input."""
    if all(entry.is_bad_input for night in nights for entry in night.entries):
        return 2
    return EXIT_CODES[worst(*(night.status for night in nights))]
