"""A night's page: each model's verdict, above a table of its sets and of the slices that moved."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from ppcv.core.gate import Verdict
from ppcv.core.gate.wording import check_cells
from ppcv.core.model.check import Check
from ppcv.core.model.verdict import Difference, worst_first
from ppcv.core.report.files import Links
from ppcv.core.report.history import History
from ppcv.core.report.leaderboard import read_leaderboard
from ppcv.core.report.leaderboard_text import KEY, Section, sections
from ppcv.core.report.page import Report
from ppcv.core.report.queries import grouped, read_rows
from ppcv.core.report.templates import render
from ppcv.core.store import Database
from ppcv.core.store.tables import Row

# Where a page gets its link to the next night, once there is one.
NEXT_NIGHT = Markup("<!-- the next night -->")


@dataclass(frozen=True)
class TableRow:
    """A set, or a check of a slice or of a further metric."""

    # The reports of the sets that it covers.
    reports: list[Report]
    check: Check | None
    # Only a set has one.
    verdict: Verdict | None = None

    @property
    def is_regression(self) -> bool:
        """Whether the set, or else the check, is one."""
        judged = self.verdict or self.check
        return judged is not None and judged.gate == "regression"


@dataclass(frozen=True)
class ModelCard:
    """One verdict, and what stands under it."""

    verdict: Verdict
    reports: list[Report]
    rows: list[TableRow]
    nights: list[Row]
    # From sql/report/check_trend.sql, by subject.
    check_nights: dict[str, list[Row]]

    @property
    def common_differences(self) -> list[Difference]:
        """The settings and facts in which every set differs from its baseline."""
        each = [report.changes.differences for report in self.reports if report.changes]
        return [row for row in next(iter(each), []) if all(row in rows for rows in each)]

    @property
    def methods(self) -> list[str]:
        """The sets' own methods, other than plain decoding."""
        mains = (report.figures.main for report in self.reports)
        return sorted({main["method"] for main in mains if not main["is_plain"]})

    def trend_of(self, check: Check) -> list[Row]:
        """The nights of a check that is not a set's accuracy."""
        return [row for row in self.check_nights[check.subject] if row["metric"] == check.metric]

    def total(self, name: str) -> int:
        """A count of sql/report/progress.sql, over all the sets."""
        return sum(report.figures.progress[name] for report in self.reports)


def night_page(
    database: Database,
    suite: str,
    night: str,
    verdicts: Sequence[Verdict],
    reports: Sequence[Report],
    history: History,
    links: Links,
    problems: Sequence[str],
) -> Iterator[str]:
    """The page in pieces, with the worst verdict first."""
    by_entry = {report.verdict.entry: report for report in reports if report.verdict}
    subjects = [c.subject for each in verdicts for c in each.listed if not c.is_accuracy]
    wanted = {"suite": suite, "night": night, "nights": history.nights, "subjects": subjects}
    check_nights = grouped(
        read_rows(database, "check_trend", **wanted) if subjects else (), "model"
    )
    cards = []
    for verdict in worst_first(_with_one_cause_once(suite, verdicts)):
        first, *others = verdict.entries
        # A single entry's trend goes back further than the nights that have a verdict for a model.
        nights = history.models[verdict.entry] if others else history.entries[first.entry]
        own = [by_entry[each.entry] for each in verdict.entries if each.entry in by_entry]
        by_subject = grouped(check_nights[verdict.entry], "subject")
        cards.append(ModelCard(verdict, own, _table_rows(verdict, own), nights, by_subject))
    return render(
        "night",
        ("dom", "formula", "text", "age"),
        suite=suite,
        night=night,
        cards=cards,
        history=history,
        links=links,
        problems=problems,
        check_cells=check_cells,
        next_night=NEXT_NIGHT,
        sections=_ranking(database, reports),
        footnotes=[KEY],
        data={"night": night, "staleAfter": history.stale_after},
    )


def _with_one_cause_once(suite: str, verdicts: Sequence[Verdict]) -> Sequence[Verdict]:
    """The verdicts, joined under one heading if one fault stopped every entry."""
    first, causes = verdicts[0], {(each.status, each.message, each.gate) for each in verdicts}
    if verdicts[1:] and causes == {(first.status, first.message, None)}:
        sets = tuple(own for each in verdicts for own in each.entries)
        return [Verdict(suite, first.status, first.message, sets=sets)]
    return verdicts


def _table_rows(verdict: Verdict, reports: list[Report]) -> list[TableRow]:
    """Sets that could not be compared; then what moved, regressions first; then the rest."""
    accuracy = {c.entry: c for c in verdict.checks if c.is_accuracy}

    def covering(entry: str | None) -> list[Report]:
        return [each for each in reports if each.verdict and entry in (None, each.verdict.entry)]

    sets = [TableRow(covering(e.entry), accuracy.get(e.entry), e) for e in verdict.entries]
    stopped = [row for row in sets if row.verdict and row.verdict.status in ("outage", "failure")]
    set_of = {row.check: row for row in sets}
    # Failed questions count as wrong, so what moved in an incomplete set says nothing.
    unsound = {each.entry for each in verdict.entries if each.gate == "incomplete"}
    checks = [c for c in verdict.listed if c.entry not in unsound and (c.entry or not unsound)]
    moved = [set_of.get(each) or TableRow(covering(each.entry), each) for each in checks]
    moved.sort(key=lambda row: not row.is_regression)
    return list({id(row): row for row in (*stopped, *moved, *sets)}.values())


def _ranking(database: Database, reports: Sequence[Report]) -> list[Section]:
    """The leaderboard's tables, for the sets that several models completed."""
    complete = [report.figures.run for report in reports if report.figures.run.status == "complete"]
    models = Counter(run.dataset for run in complete)
    rivals = [run.run_id for run in complete if models[run.dataset] > 1]
    tables = sections(read_leaderboard(database, rivals, by=None)) if rivals else ()
    # Its tests, of one set at a time, could contradict the verdict above them.
    return [replace(table, findings=[]) for table in tables]
