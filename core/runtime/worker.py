"""The session of a process on a cluster, which takes one task at a time."""

import time

from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.runtime.models import Models
from ppcv.core.runtime.plan import Plan
from ppcv.core.runtime.session import Session, grader_for

_RECONNECT_SECONDS = 2
_LATEST: list[Session] = []


def session_on_worker(plan: Plan) -> Session:
    """Kept from one task to the next, since connecting takes longer than many a task."""
    if _LATEST and (_LATEST[0].plan.run_id != plan.run_id or _LATEST[0].failure):
        _LATEST[0].close()
        _LATEST.pop().models.close()
    if not _LATEST:
        _LATEST.append(Session(plan, _connect(plan), grader_for(plan.settings)))
    return _LATEST[0]


def _connect(plan: Plan) -> Models:
    """A worker may be restarted at any time, so it waits out an outage as the others do."""
    deadline = time.monotonic() + plan.settings.outage_timeout
    while True:
        models = Models()
        try:
            models.open(plan.settings, plan.methods)
            if plan.grader_id:
                models.open_grader(plan.settings)
            _check_same(plan, models)
        except PpcvError as error:
            models.close()
            if isinstance(error, InputError) or time.monotonic() > deadline:
                raise PpcvError(f"On a Ray worker: {error}") from error
            time.sleep(_RECONNECT_SECONDS)
        else:
            return models


def _check_same(plan: Plan, models: Models) -> None:
    for meant, model in zip(plan.identities, (models.solver, models.paraphraser), strict=True):
        if meant.info != model.identity.info or not meant.matches(model.identity):
            raise InputError(
                "--server leads to another model than the run started with. "
                "Give addresses that lead to the same servers from every node."
            )
