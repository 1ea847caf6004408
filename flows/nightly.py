"""A night of a suite, as a flow: run each entry afresh, gate it, publish, and tell someone."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

from ppcv.core.model.errors import PpcvError
from ppcv.core.monitoring.compare.wording import one_line
from ppcv.core.monitoring.drift import drift_of_night
from ppcv.core.monitoring.drift.check import check_drift
from ppcv.core.monitoring.nightly import Entry, EntryResult, Night, Suite, load_suites
from ppcv.core.monitoring.nightly.publish import publish_parquet
from ppcv.core.monitoring.nightly.results import judge
from ppcv.core.monitoring.nightly.webhook import notify, webhook_url
from ppcv.core.monitoring.nightly.wording import verdict_lines
from ppcv.core.store.nights import begin_night, end_night, only_night
from ppcv.core.store.runs import AlreadyCompleteError
from ppcv.flows.evaluate import carry_out
from ppcv.flows.runtime.artifacts import attach_night_summary
from ppcv.flows.runtime.prefect_api import connected, describe_fault

log = logging.getLogger(__name__)

FLOW_NAME = "ppcv-nightly"


class _BadNightError(PpcvError):
    """Fails the flow run in Prefect, while the caller still gets the night."""


def nightly(
    *suites: str,
    fresh: bool = False,
    config: str | Path | None = None,
    db: str | Path | None = None,
) -> list[Night]:
    """Run these suites of ppcv.toml once, or all of them. A regression is returned, not raised.

    A recent night that has entries still to do is resumed, unless `fresh` is set.
    """
    return list(run_nights(load_suites(suites, config=config, db=db), fresh=fresh))


def run_nights(suites: list[Suite], *, fresh: bool) -> Iterator[Night]:
    for suite in suites:
        webhook_url(suite.options.webhook_env)
    with ExitStack() as stack:
        try:
            stack.enter_context(connected())
        except PpcvError as error:
            yield from [abandon_night(suite, str(error)) for suite in suites]
            return
        yield from (_run_as_flow(suite, fresh) for suite in suites)


def run_night(
    suite: Suite, *, fresh: bool, patience: float | None, flow_run_id: str | None = None
) -> Night:
    """The body of the flow, whether `ppcv nightly` or a schedule started it."""
    database = suite.database
    try:
        database.create()
        with only_night(database, timeout=patience):
            name = begin_night(
                database, suite.name, suite.today(), fresh=fresh, flow_run_id=flow_run_id
            )
            entries = tuple(_try_entry(suite, entry, name) for entry in suite.entries)
            night = Night(suite.name, name, entries, tuple(_publish(suite, entries)))
            # Told before the night is closed: a kill between the two repeats it, never loses it.
            notify(night, suite.options.webhook_env)
            end_night(database, suite.name, name, is_finished=all(e.is_complete for e in entries))
    except PpcvError as error:
        night = abandon_night(suite, str(error))
    try:
        attach_night_summary(night, database)
    except httpx.HTTPError as error:
        log.warning("The summary was not stored in Prefect. %s", describe_fault(error))
    return night


def abandon_night(suite: Suite, cause: str) -> Night:
    night = Night(suite.name, None, (), (cause,))
    notify(night, suite.options.webhook_env)
    return night


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{entry.name}")
def run_entry(suite: Suite, entry: Entry, night: str) -> EntryResult:
    log.info("Running %s.", entry.name)
    try:
        try:
            run_id = carry_out(entry.order(night)).run_id
        except AlreadyCompleteError as complete:
            run_id = complete.run_id
            log.info("Run %s completed it earlier this night. --fresh begins a new one.", run_id)
        result = judge(suite.database, entry.name, run_id, alpha=suite.options.alpha)
        if result.comparison is None:
            return result
        base = result.comparison.base
        drift = drift_of_night(suite.database, run_id, base["run_id"])
        if drift is None or drift.is_changed is None:
            drift = check_drift(suite.database, base, entry.settings, night=run_id)
        return result.with_drift(drift, is_gated=suite.options.fail_on_drift)
    except PpcvError as error:
        return EntryResult.of_error(entry.name, error)
    except httpx.HTTPError as error:
        return EntryResult(entry.name, "outage", describe_fault(error))


def _try_entry(suite: Suite, entry: Entry, night: str) -> EntryResult:
    """Prefect holds whatever else goes wrong in a task's state, and the next entry still runs."""
    state = run_entry(suite, quote(entry), night, return_state=True)
    result = state.result(raise_on_failure=False)
    if isinstance(result, EntryResult):
        return result
    log.error("%s", "".join(traceback.format_exception(result)))
    return EntryResult(entry.name, "failure", one_line(f"{type(result).__name__}: {result}"))


def _publish(suite: Suite, entries: tuple[EntryResult, ...]) -> Iterator[str]:
    """Yields what could not be written, which must not hide the entries' verdicts."""
    if suite.options.parquet:
        try:
            publish_parquet(suite.database, suite.name, suite.options.parquet)
        except PpcvError as error:
            yield str(error)
    if folder := suite.options.reports:
        from ppcv.core.report import write_report

        for run in (entry.run for entry in entries if entry.run):
            path = folder / f"{run['tag']}.html"
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_report(suite.database, run["run_id"], path)
            except (OSError, PpcvError) as error:
                yield f"The report {path} was not written: {error}"


def _run_as_flow(chosen: Suite, fresh: bool) -> Night:
    nights = []

    @flow(name=FLOW_NAME, flow_run_name="{suite}")
    def night_of(suite: str) -> None:
        nights.append(night := run_night(chosen, fresh=fresh, patience=chosen.lock_timeout))
        if night.status != "success":
            raise _BadNightError("\n".join(verdict_lines(night)))

    try:
        with suppress(_BadNightError):
            night_of(chosen.name)
    except httpx.HTTPError as error:
        if not nights:
            return abandon_night(chosen, describe_fault(error))
        log.warning("The night's end was not recorded in Prefect. %s", describe_fault(error))
    return nights[0]
