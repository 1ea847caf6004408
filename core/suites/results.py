"""How a night went, entry by entry."""

from collections.abc import Iterator
from dataclasses import dataclass

from ppcv.core.gate.rendering import detail_lines
from ppcv.core.gate.verdict import EXIT_CODES, Status, Verdict, worst
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.text import one_line
from ppcv.core.store.tables import Row


@dataclass(frozen=True)
class Night:
    """One night of one suite. `problems` are what went wrong outside its entries."""

    suite: str
    night: str | None
    entries: tuple[Verdict, ...]
    problems: tuple[str, ...] = ()

    @property
    def status(self) -> Status:
        return worst(*(verdict.status for verdict in self.verdicts()))

    def verdicts(self) -> list[Verdict]:
        return [*self.entries, *(Verdict(self.suite, "failure", each) for each in self.problems)]

    def lines(self) -> Iterator[str]:
        """The worst first, since a chat service may cut the rest."""
        when = f", night {self.night}" if self.night else ""
        is_changed = any(entry.drift == "changed" for entry in self.entries)
        remark = ", and the model changed" * is_changed
        yield f"Suite {self.suite}{when}: {self.status.upper()}{remark}"
        for each in sorted(self.verdicts(), key=lambda each: each.status != self.status):
            yield f"  {each.entry}: {each.headline}. {one_line(each.message)}"
            yield from (
                f"    {more}" for more in (each.drift_message, each.compare_command) if more
            )

    def details(self) -> Iterator[str]:
        for entry in self.entries:
            if entry.gate:
                yield from (f"== {entry.entry}", *detail_lines(entry), "")

    def to_dict(self) -> Row:
        return {
            "status": self.status,
            "suite": self.suite,
            "night": self.night,
            "entries": [entry.to_dict() for entry in self.entries],
            "problems": list(self.problems),
        }


class UnforeseenError(PpcvError):
    """A fault in ppcv or in a user's code, and so no outage."""


def error_verdict(entry: str, error: PpcvError) -> Verdict:
    is_bad_input = isinstance(error, InputError)
    status: Status = "failure" if isinstance(error, InputError | UnforeseenError) else "outage"
    return Verdict(entry, status, one_line(str(error)), is_bad_input=is_bad_input)


def exit_code(nights: list[Night]) -> int:
    if all(entry.is_bad_input for night in nights for entry in night.entries):
        return 2
    return EXIT_CODES[worst(*(night.status for night in nights))]
