"""The session of a process on a cluster, which takes one task at a time."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.runtime.models import Models
from ppcv.core.runtime.plan import Plan
from ppcv.core.runtime.session import Session

_RECONNECT_SECONDS = 2


@dataclass
class _Worker:
    session: Session | None = None
    connected_runs: set[str] = field(default_factory=set)


_WORKER = _Worker()


def session_on_worker(job_id: str, plans: Iterable[Plan]) -> Session:
    """A session with these runs' models open. It is kept for the job's next task."""
    if (old := _WORKER.session) and old.job_id != job_id:
        old.close()
        old.models.close()
        _WORKER.session, _WORKER.connected_runs = None, set()
    session = _WORKER.session = _WORKER.session or Session(Models(), job_id=job_id)
    for plan in plans:
        if plan.run_id not in _WORKER.connected_runs:
            _connect(session.models, plan)
            _WORKER.connected_runs.add(plan.run_id)
    return session


def _connect(models: Models, plan: Plan) -> None:
    """Open the run's models, waiting out an outage, since a worker may restart at any time."""
    deadline = time.monotonic() + plan.settings.outage_timeout
    while True:
        try:
            models.open(plan.settings, plan.methods)
            return _check_same_models(models, plan)
        except PpcvError as error:
            if isinstance(error, InputError) or time.monotonic() > deadline:
                raise PpcvError(f"On a Ray worker: {error}") from error
            time.sleep(_RECONNECT_SECONDS)


def _check_same_models(models: Models, plan: Plan) -> None:
    """Raise InputError unless this worker reaches the models that the run started with."""
    for role, expected in plan.identities.items():
        found = models.for_role(role, plan.settings).identity
        if expected.info != found.info or not expected.matches(found):
            raise InputError(
                "--server leads to another model than the run started with. "
                "Give addresses that lead to the same servers from every node."
            )
