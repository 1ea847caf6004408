"""A night of a suite, as a flow: run each entry afresh, judge it, and make the verdicts known."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Cancelled

from ppcv.core.gate import Verdict, save_verdicts
from ppcv.core.gate.findings import with_drift
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.text import one_line
from ppcv.core.store.runs import AlreadyCompleteError
from ppcv.core.suites import Entry, Night, Suite, load_suites
from ppcv.core.suites.suites import DEFAULT_WEBHOOK_ENV
from ppcv.core.suites.webhook import notify, webhook_url
from ppcv.flows.evaluate import execute_run
from ppcv.flows.runtime import night_runs, outages
from ppcv.flows.runtime.night_runs import as_state, result_or_error
from ppcv.flows.runtime.prefect_api import connected
from ppcv.tasks.night.drift import drift, tonights_run
from ppcv.tasks.night.explain import explain
from ppcv.tasks.night.gate import gate, stopped
from ppcv.tasks.night.publish import publish

log = logging.getLogger(__name__)


@flow(name="ppcv-nightly", flow_run_name="{suite}", on_crashed=[outages.report_crash])
def nightly_flow(
    suite: str, config: str, db: str, webhook_env: str = DEFAULT_WEBHOOK_ENV, fresh: bool = True
) -> State[Any]:
    """Run a suite as `config` has it now. `webhook_env` is for when that cannot be read."""
    with night_runs.deployment_process():
        try:
            [chosen] = load_suites([suite], config=config, db=db)
            webhook_url(chosen.options.webhook_env)
        except InputError as error:
            return night_runs.report_to_prefect(
                outages.report_unreadable_suite(suite, db, error, webhook_env)
            )
        if night_runs.is_superseded(chosen, fresh=fresh):
            return Cancelled(name="Skipped", message="A night has begun since this was due.")
        name = None
        try:
            with night_runs.open_night(chosen, fresh=fresh) as name:
                verdicts = tuple(_verdict(chosen, entry, name) for entry in chosen.entries)
                found = result_or_error(publish, chosen, name)
                problems = [str(found)] if isinstance(found, PpcvError) else found
                night = Night(suite, name, verdicts, tuple(problems))
                notify(night, chosen.options.webhook_env)
        except PpcvError as error:
            night = outages.report_outage(chosen, error, name)
        return night_runs.report_to_prefect(night)


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{entry.name}")
def run_entry(suite: Suite, entry: Entry, night: str) -> State[Any]:
    log.info("Running %s.", entry.name)
    run_id = tonights_run(suite, entry, night, partial(_run, entry))
    verdict = gate(suite, run_id)
    # A fault in a later step must not hide what the gate found.
    if verdict.baseline_run_id:
        found = result_or_error(drift, suite, entry, verdict)
        verdict = with_drift(verdict, found, is_gated=suite.options.fail_on_drift)
    if verdict.baseline_run_id and verdict.status != "success":
        afresh = entry.settings.model_copy(update={"fresh": True})
        found = result_or_error(explain, suite.database, verdict.baseline_run_id, run_id, afresh)
        lines = [one_line(str(found))] if isinstance(found, PpcvError) else found.lines()
        verdict = verdict.led_by("Breaking tokens", lines)
    return as_state(verdict, f"{verdict.headline}. {' '.join(verdict.sentences)}")


def _run(entry: Entry, tag: str) -> str:
    try:
        return execute_run(entry.spec(tag)).run_id
    except AlreadyCompleteError as complete:
        log.info("Run %s completed it earlier tonight. --fresh begins anew.", complete.run_id)
        return complete.run_id


def _verdict(suite: Suite, entry: Entry, night: str) -> Verdict:
    found = result_or_error(run_entry, suite, entry, night)
    verdict = stopped(suite, entry.name, night, found) if isinstance(found, PpcvError) else found
    verdict = replace(verdict, entry=entry.name, suite=suite.name, night=night)
    save_verdicts(suite.database, [verdict])
    return verdict


def nightly(
    *suites: str,
    fresh: bool = False,
    config: str | Path | None = None,
    db: str | Path | None = None,
) -> list[Night]:
    """Run these suites of ppcv.toml once, or all of them. A regression is returned, not raised.

    A night that was cut off, or today's that has entries still to do, is resumed unless `fresh`.
    """
    return list(run_nights(load_suites(suites, config=config, db=db), fresh=fresh))


def run_nights(suites: list[Suite], *, fresh: bool) -> Iterator[Night]:
    for suite in suites:
        webhook_url(suite.options.webhook_env)
    with ExitStack() as stack:
        try:
            stack.enter_context(connected())
        except PpcvError as error:
            yield from [outages.report_outage(suite, error) for suite in suites]
            return
        for suite in suites:
            began = datetime.now(UTC)
            found = result_or_error(nightly_flow, **suite.parameters, fresh=fresh)
            yield (
                outages.report_outage(suite, found, began)
                if isinstance(found, PpcvError)
                else found
            )
