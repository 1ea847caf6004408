"""A night's Parquet files and pages. An outage gets them too."""

from pathlib import Path

from prefect import task
from prefect.cache_policies import NO_CACHE

from ppcv.core.report.status import night_path
from ppcv.core.suites import Suite
from ppcv.core.suites.parquet import publish_parquet


@task(cache_policy=NO_CACHE, persist_result=False)
def publish(suite: Suite, night: str, *, is_newest: bool = True) -> list[str]:
    """Write a stored night's files, and return what could not be written."""
    # Imported here, since its libraries would slow the start of every other flow.
    from ppcv.core.report.site import write_night

    problems: list[str] = []
    if suite.options.parquet:
        problems += publish_parquet(suite.database, suite.name, suite.options.parquet)
    if suite.reports:
        problems += write_night(
            suite.database, suite.name, night, suite.reports, problems=problems, is_newest=is_newest
        )
    return problems


def page_of(suite: Suite, night: str) -> Path | None:
    """The night's page, if one was written."""
    page = suite.reports and night_path(suite.reports, suite.name, night)
    return page if page and page.is_file() else None
