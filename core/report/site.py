"""The files of a night: its page, and the report of each of its entries."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from ppcv.core.gate import Verdict, verdicts_of_night
from ppcv.core.model.errors import PpcvError
from ppcv.core.report.changes import read_changes
from ppcv.core.report.figures import read_figures
from ppcv.core.report.files import Links, write_page
from ppcv.core.report.history import History, read_history
from ppcv.core.report.night import NEXT_NIGHT, night_page
from ppcv.core.report.page import Report, checks_of, report_pages
from ppcv.core.report.queries import read_rows
from ppcv.core.report.status import night_path, write_index, write_unstored_night
from ppcv.core.store import Database
from ppcv.core.store.runs import find_runs

# A run's charts take longer to draw than the rest of its page, and their tables hold the same.
_MOST_REPORTS_WITH_CHARTS = 3


class StoredNight(NamedTuple):
    """A night that has verdicts, or the part of it that one entry has."""

    suite: str
    night: str
    entry: str | None = None
    # The entry's run, if one began.
    run_id: str | None = None


def find_night(database: Database, name: str) -> StoredNight | None:
    """The newest night of the suite or entry `name`, or None if it names neither."""
    rows = read_rows(database, "find_night", name=name)
    return StoredNight(**rows[0]) if rows else None


def write_night(
    database: Database,
    suite: str,
    night: str,
    folder: Path,
    *,
    problems: Sequence[str] = (),
    is_newest: bool = True,
) -> list[str]:
    """Write a night's pages into a suite's folder of reports, and return what went wrong.

    The page shows `problems` beside the verdicts. The newest night's page is also the index.
    """
    page = night_path(folder, suite, night)
    try:
        faults = write_pages(database, StoredNight(suite, night), page, folder, problems)
        if is_newest:
            write_index(folder, suite, page.read_text(encoding="utf-8"))
    except PpcvError as error:
        faults = [f"The night's page was not written. {error}"]
        if is_newest:
            write_unstored_night(folder, suite, "failure", faults[0])
    return faults


def write_pages(
    database: Database, stored: StoredNight, page: Path, folder: Path, problems: Sequence[str] = ()
) -> list[str]:
    """Write the entries' reports into `folder`, then the night's page, from one reading.

    Returns why any report was not written. If the night's own page is not, that is a PpcvError.
    """
    # Opening the file for each query would take longer than the queries.
    with database.read():
        verdicts = verdicts_of_night(database, stored.suite, stored.night)
        if stored.entry:
            verdicts = [e for each in verdicts for e in each.entries if e.entry == stored.entry]
        if not verdicts:
            raise PpcvError(f"The night {stored.night} of {stored.suite} has no stored verdict.")
        history = read_history(database, stored.suite, stored.night)
        reports = _read_reports(database, verdicts, history)
        paths = {tag: folder / f"{tag}.html" for tag in reports}
        pages = _earlier_pages(folder, stored.suite, history) | paths | {stored.night: page}
        faults = dict(_write_reports(database, reports, pages))
        links = Links(page.parent, {n: path for n, path in pages.items() if n not in faults})
        facts = (stored.suite, stored.night, verdicts, list(reports.values()), history, links)
        write_page(page, night_page(database, *facts, [*problems, *faults.values()]))
    if history.previous in pages:
        _link_forward(pages[history.previous], stored.night, page)
    return list(faults.values())


def _read_reports(
    database: Database, verdicts: Sequence[Verdict], history: History
) -> dict[str, Report]:
    """The report of each entry whose run is stored, by the run's tag."""
    judged = {
        e.run_id: (model, e) for model in verdicts for e in model.entries if e.run_id and e.tag
    }
    runs = find_runs(database, judged)
    changes = read_changes(database, [judged[run_id][1] for run_id in runs])
    reports = {}
    for figures in read_figures(database, list(runs.values())):
        run_id = figures.run.run_id
        model, own = judged[run_id]
        nights, checks = history.entries[own.entry], checks_of(model, own)
        reports[str(own.tag)] = Report(figures, own, changes.get(run_id), nights, checks)
    return reports


def _earlier_pages(folder: Path, suite: str, history: History) -> dict[str, Path]:
    """The pages that the trends may link to, by night or by tag."""
    rows = [row for nights in history.entries.values() for row in nights]
    paths = {night: night_path(folder, suite, night) for night in {row["night"] for row in rows}}
    paths |= {row["tag"]: folder / f"{row['tag']}.html" for row in rows if row["tag"]}
    return {name: path for name, path in paths.items() if path.is_file()}


def _write_reports(
    database: Database, reports: Mapping[str, Report], pages: Mapping[str, Path]
) -> Iterator[tuple[str, str]]:
    """Write each report to its tag's page, and yield the tag and cause of each that fails."""

    def links_of(report: Report) -> Links:
        own = {name for row in report.nights for name in (row["night"], row["tag"])}
        origin = pages[str(report.verdict and report.verdict.tag)].parent
        return Links(origin, {name: pages[name] for name in own if name in pages})

    has_charts = len(reports) <= _MOST_REPORTS_WITH_CHARTS
    texts = report_pages(database, list(reports.values()), links_of, has_charts=has_charts)
    for tag, text in zip(reports, texts, strict=True):
        try:
            write_page(pages[tag], text)
        except PpcvError as error:
            yield tag, f"The report of {tag} was not written. {error}"


def _link_forward(earlier: Path, night: str, page: Path) -> None:
    """Put a link to this night on the page of the night before, if that can be rewritten."""
    link = Markup('<a rel="next" href="{}">{} →</a>').format(
        Links(earlier.parent, {night: page}).to(night), night
    )
    with suppress(OSError, PpcvError):
        write_page(earlier, [earlier.read_text(encoding="utf-8").replace(NEXT_NIGHT, link)])
