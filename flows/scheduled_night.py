"""The flow that a schedule starts. It reads ppcv.toml anew, so edits apply from the next night."""

import logging
from contextlib import suppress
from typing import Any

from prefect import Flow, flow, get_run_logger
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.states import Cancelled, Completed, Failed

from ppcv.core.model.errors import InputError
from ppcv.core.monitoring.nightly import EntryResult, Night, Suite, load_suites
from ppcv.core.monitoring.nightly.suites import DEFAULT_WEBHOOK_ENV
from ppcv.core.monitoring.nightly.webhook import notify, webhook_url
from ppcv.core.monitoring.nightly.wording import evidence_lines, verdict_lines
from ppcv.core.runtime.process import claim_process
from ppcv.core.store.nights import has_night_since
from ppcv.flows.nightly import FLOW_NAME, run_night
from ppcv.flows.runtime.prefect_api import quiet_console

log = logging.getLogger(__name__)


def _report_crash(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Run by the scheduler, since a night that was killed cannot speak for itself."""
    cause = f"The night's process ended early. {state.message}"
    night = Night(flow_run.parameters["suite"], None, (), (cause,))
    notify(night, flow_run.parameters["webhook_env"])


@flow(name=FLOW_NAME, flow_run_name="{suite}", on_crashed=[_report_crash])
def scheduled_night(
    suite: str, config: str, db: str, webhook_env: str = DEFAULT_WEBHOOK_ENV, fresh: bool = True
) -> State[Any]:
    """`webhook_env` is for when the suite itself cannot be read."""
    context = FlowRunContext.get()
    assert context is not None
    assert context.flow_run is not None
    logging.getLogger("ppcv").setLevel(logging.INFO)
    with quiet_console():
        try:
            [chosen] = load_suites([suite], config=config, db=db)
            webhook_url(chosen.options.webhook_env)
        except InputError as error:
            night, evidence = Night(suite, None, (EntryResult.of_error(suite, error),)), []
            with suppress(InputError):
                notify(night, webhook_env)
        else:
            if _is_overtaken(chosen, context.flow_run, fresh=fresh):
                return Cancelled(name="Skipped", message="A night has begun since this was due.")
            claim_process()
            night = run_night(
                chosen, fresh=fresh, patience=None, flow_run_id=str(context.flow_run.id)
            )
            evidence = list(evidence_lines(night, chosen.database))
        verdicts = "\n".join(verdict_lines(night))
        log.info("%s", "\n".join([*evidence, verdicts]))
        get_run_logger().info("%s", verdicts)
    return (Completed if night.status == "success" else Failed)(message=verdicts)


def _is_overtaken(suite: Suite, flow_run: FlowRun, *, fresh: bool) -> bool:
    """After a pause or an overlong night, one catch-up is enough, however many were missed."""
    due = flow_run.expected_start_time
    is_on_request = fresh and not flow_run.auto_scheduled
    if is_on_request or flow_run.run_count > 1 or due is None:
        return False
    return suite.database.path.exists() and has_night_since(suite.database, suite.name, due)
