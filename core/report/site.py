"""The files of a night: its page, and the report of each of its entries."""

from pathlib import Path

from ppcv.core.model.errors import PpcvError
from ppcv.core.report.page import write_report
from ppcv.core.store import Database


def write_night(database: Database, suite: str, night: str, folder: Path) -> list[str]:
    """Returns what could not be written, which must not hide the night's verdicts."""
    problems = []
    query = "select run_id, tag from runs where suite = ? and ends_with(tag, '@' || ?)"
    for run_id, tag in database.query(query, [suite, night]).rows():
        path = folder / f"{tag}.html"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_report(database, run_id, path)
        except (OSError, PpcvError) as error:
            problems.append(f"The report {path} was not written: {error}")
    return problems
