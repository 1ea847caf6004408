"""A night of a suite, as a flow: ask all its sets afresh, gate each model, and publish."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Cancelled

from ppcv.core.gate import Verdict, save_verdicts, with_drift
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.text import one_line
from ppcv.core.report.status import night_under_way
from ppcv.core.runtime.models import Connections
from ppcv.core.runtime.prefect_server import LocalServer
from ppcv.core.suites import Night, Suite, load_suites
from ppcv.core.suites.against import check_against, read_against
from ppcv.core.suites.results import error_verdict
from ppcv.core.suites.suites import DEFAULT_WEBHOOK_ENV, refuse_unused_variables
from ppcv.core.suites.webhook import notify, webhook_url
from ppcv.flows.night_jobs import ask, ask_until_settled
from ppcv.flows.runtime import night_runs, outages
from ppcv.flows.runtime.night_runs import as_state, result_or_error
from ppcv.flows.runtime.prefect_api import connected
from ppcv.tasks.night.diagnose import drift, explain_sets
from ppcv.tasks.night.gate import (
    gate_target,
    is_only_noise,
    update_baselines,
    with_advice,
    with_unstored_sets,
)
from ppcv.tasks.night.publish import page_of, publish
from ppcv.tasks.night.resume import resume_unless_changed
from ppcv.tasks.night.tonight import Tonight


@dataclass(frozen=True)
class NightOptions:
    """The flags of `ppcv nightly`, which are parameters of its flow too."""

    fresh: bool = False
    against: str | None = None
    until_settled: bool = False
    meta: dict[str, str] = field(default_factory=dict)


@flow(
    name="ppcv-nightly",
    flow_run_name="{suite}",
    on_crashed=[outages.report_early_end],
    on_cancellation=[outages.report_early_end],
)
def nightly_flow(
    suite: str,
    config: str,
    db: str,
    webhook_env: str = DEFAULT_WEBHOOK_ENV,
    fresh: bool = True,
    *,
    against: str | None = None,
    until_settled: bool = False,
    meta: dict[str, str] | None = None,
    reports: str | None = None,
) -> State[Any]:
    """Run a night of a suite as `config` has it now.

    `webhook_env` and `reports` say where to report a failure to read that file.
    """
    with night_runs.deployment_process():
        try:
            [chosen] = load_suites([suite], config=config, db=db, meta=meta)
            webhook_url(chosen.options.webhook_env)
        except InputError as error:
            night = outages.report_unreadable_suite(suite, db, error, webhook_env, reports)
            return night_runs.report_to_prefect(night)
        name = None
        try:
            if night_runs.is_superseded(chosen, fresh=fresh):
                return Cancelled(name="Skipped", message="A later night has already begun.")
            with night_under_way(chosen.reports, suite), night_runs.lock_database(chosen):
                reference = read_against(chosen, against) if against is not None else None
                with night_runs.open_night(chosen, fresh=fresh) as name:
                    tonight = Tonight(chosen, name, reference, until_settled=until_settled)
                    night = _run_night(tonight)
        except Exception as error:  # noqa: BLE001 (a night must never end unreported)
            night = outages.report_outage(chosen, night_runs.as_fault(error), night=name)
        return night_runs.report_to_prefect(night)


def _run_night(tonight: Tonight) -> Night:
    """Ask the questions, gate each target, write the files and tell the webhook."""
    suite, name = tonight.suite, tonight.name
    tonight.read_questions()
    tonight.check_references()
    with Connections() as connections:
        resume_unless_changed(tonight, connections)
        if tonight.until_settled:
            ask_until_settled(tonight, connections)
        else:
            ask(tonight, list(tonight.targets), connections)
        verdicts = [_verdicts(tonight, target, connections) for target in tonight.targets]
    found = result_or_error(publish, suite, name)
    problems = [str(found)] if isinstance(found, PpcvError) else found
    night = Night(suite.name, name, tuple(chain(*verdicts)), tuple(problems), page_of(suite, name))
    notify(night, suite.options.webhook_env)
    return night


def _verdicts(tonight: Tonight, target: str, connections: Connections) -> list[Verdict]:
    """A target's stored verdict or, if the gate itself failed, that fault for each entry."""
    found = result_or_error(gate, tonight, target, connections)
    if not isinstance(found, PpcvError):
        return [found]
    failed = [error_verdict(entry.name, found) for entry in tonight.targets[target]]
    save_verdicts(tonight.database, tonight.suite.name, tonight.name, failed)
    return failed


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="gate {target}")
def gate(tonight: Tonight, target: str, connections: Connections) -> State[Any]:
    """Judge one target, check it for drift, explain what broke, and store the verdict."""
    suite, references = tonight.suite, tonight.references(target)
    verdict = tonight.settled.get(target) or gate_target(tonight, target, references)
    # A fault in a later step must not hide what the gate found.
    base_ids = references.run_ids("baseline")
    if base_ids and tonight.entries_with_runs(target) and tonight.checks_drift:
        found = result_or_error(drift, tonight, target, base_ids, connections)
        verdict = with_drift(verdict, found, is_gated=suite.options.fail_on_drift)
    if verdict.status in ("regression", "inconclusive") and not is_only_noise(verdict):
        verdict = _explained(tonight, verdict, connections)
    verdict = with_advice(tonight, with_unstored_sets(verdict))
    update_baselines(tonight, verdict, references)
    save_verdicts(tonight.database, suite.name, tonight.name, [verdict])
    return as_state(verdict, verdict.headline)


def _explained(tonight: Tonight, verdict: Verdict, connections: Connections) -> Verdict:
    """Add the breaking tokens of a target's broken answers, or why there are none."""
    broken = {
        own.entry: ids for own in verdict.entries if (ids := verdict.broken_by_base(own.entry))
    }
    # A baseline file has no tokens.
    if not broken or (tonight.against and tonight.against.file):
        return verdict
    found = result_or_error(explain_sets, tonight, verdict.entry, broken, connections)
    if isinstance(found, PpcvError):
        return verdict.with_evidence("Breaking tokens", [one_line(str(found))])
    for entry, lines in found.items():
        verdict = verdict.with_evidence("Breaking tokens", lines, entry)
    return verdict


def nightly(
    *suites: str,
    fresh: bool = False,
    against: str | Path | None = None,
    until_settled: bool = False,
    meta: Mapping[str, str] | None = None,
    config: str | Path | None = None,
    db: str | Path | None = None,
) -> list[Night]:
    """Run these suites of ppcv.toml once, or all of them. A regression is returned, not raised.

    A night that was cut off, or today's that has entries still to do, is resumed unless `fresh`.
    `against` names a model of the suite, a night or a baseline file to gate against. With
    `until_settled`, a model is asked no more once its verdict is certain. `meta` labels the runs.
    """
    chosen = load_suites(suites, config=config, db=db, meta=meta)
    labels = {key: str(value) for key, value in (meta or {}).items()}
    options = NightOptions(fresh, None if against is None else str(against), until_settled, labels)
    return list(run_nights(chosen, options))


def run_nights(
    suites: Sequence[Suite], options: NightOptions, ahead: LocalServer | None = None
) -> Iterator[Night]:
    """Run a night of each suite in turn. `ahead` is a Prefect server that is already starting."""
    refuse_unused_variables(suites)
    with ExitStack() as stack:
        for suite in suites:
            webhook_url(suite.options.webhook_env)
            if options.against is not None:
                check_against(suite, options.against)
        for suite in suites:
            stack.enter_context(night_under_way(suite.reports, suite.name))
        try:
            stack.enter_context(connected(ahead))
        except PpcvError as error:
            yield from [outages.report_outage(suite, error) for suite in suites]
            return
        for suite in suites:
            began = datetime.now(UTC)
            found = result_or_error(nightly_flow, **suite.parameters, **asdict(options))
            is_fault = isinstance(found, PpcvError)
            yield outages.report_outage(suite, found, since=began) if is_fault else found
