"""A night's Parquet files and pages. An outage gets them too."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from ppcv.core.suites import Suite
from ppcv.core.suites.parquet import publish_parquet


@task(cache_policy=NO_CACHE, persist_result=False)
def publish(suite: Suite, night: str) -> list[str]:
    """Returns what could not be written."""
    # Its libraries would slow the start of every other flow.
    from ppcv.core.report.site import write_night

    problems: list[str] = []
    if suite.options.parquet:
        problems += publish_parquet(suite.database, suite.name, suite.options.parquet)
    if suite.reports:
        problems += write_night(suite.database, suite.name, night, suite.reports)
    return problems
