"""A drift check from its settings to its stored verdict, one server at a time."""

import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from ppcv.core.model.errors import InputError, PpcvError, QuestionError
from ppcv.core.model.keys import new_attempt_id
from ppcv.core.model.method import COT, PPCV
from ppcv.core.model.settings import ModelSettings, Settings, given_values, validate
from ppcv.core.monitoring.drift.readings import Reader, noise_range
from ppcv.core.monitoring.drift.result import Drift
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.models import Models
from ppcv.core.store import Database
from ppcv.core.store.drift import Measured, StoredPath, judged_rows, read_checks, read_paths
from ppcv.core.store.models import stored_identity
from ppcv.core.store.pending import land_batches, write_batch
from ppcv.core.store.tables import Row, frame_of

DEFAULT_LIMIT = 64
# The fewest that can show a change on one server.
WAVE = 8
_TODAYS_SETTINGS = (
    *ModelSettings.model_fields,
    *("prompts", "concurrency", "device", "request_timeout", "outage_timeout"),
)


def settings_to_check(base: Row, config: str | Path | None, flags: dict[str, Any]) -> Settings:
    """The base's settings, but the model and the prompts as they are set now."""
    given, values = given_values(config, **flags), dict(base["settings"])
    # A server may now give its model another name. A chat endpoint is asked for one by name.
    if (given.get("server") or values["server"]) and base["engine"] != "chat":
        values["model"] = None
    today = {name: given[name] for name in _TODAYS_SETTINGS if name in given}
    return validate(Settings, values | today)


def check_drift(
    database: Database,
    base: Row,
    settings: Settings,
    *,
    night: str | None = None,
    limit: int = DEFAULT_LIMIT,
) -> Drift:
    """A server that cannot be checked is stored as not measured, with the reason."""
    paths = read_paths(database, base["run_id"], night, limit)
    header = {"base_run_id": base["run_id"], "run_id": night, "checked_at": datetime.now(UTC)}
    check_ids = []
    for server in settings.server or [None]:
        check_ids.append(check_id := new_attempt_id())
        try:
            facts, rows = _check_server(database, check_id, base, paths, settings, server)
        except PpcvError as error:
            if not night and len(settings.server) < 2:
                raise
            facts, nothing = {"message": str(error), "seconds": 0}, Measured("", None)
            rows = {"drift_verdicts": judged_rows(check_id, [nothing])["drift_verdicts"]}
        check = header | facts | {"check_id": check_id, "server": server}
        write_batch(database, rows | {"drift_checks": frame_of("drift_checks", [check])})
    land_batches(database)
    checks = read_checks(database, "check_id::varchar in ?", [check_ids])
    if len(checks) < len(check_ids):
        raise PpcvError("The drift check could not be stored, as said above. Run it again.")
    return Drift(checks)


def _check_server(
    database: Database,
    check_id: str,
    base: Row,
    paths: list[StoredPath],
    settings: Settings,
    server: str | None,
) -> tuple[Row, dict[str, pl.DataFrame]]:
    if not any(any(path.base.probabilities) for path in paths):
        raise InputError(
            f"Run {base['run_id']} has no token probabilities for these questions: its tokens were "
            "pruned, or its endpoint gave none. Choose another run as the base."
        )
    with closing(Models()) as models:
        can_score = _open(models, settings, server) and base["engine"] != "chat"
        if "probabilities" not in models.solver.engine.info.abilities:
            raise InputError(
                "The endpoint gives no token probabilities. Use one that has logprobs."
            )
        reader = Reader(models.solver, settings, validate(Settings, base["settings"]), can_score)
        today = models.solver.identity
        noise = noise_range(stored_identity(database, base["model_id"], today), today)
        began, measured, refusals = time.monotonic(), [], []

        async def measure(path: StoredPath) -> Measured:
            try:
                return await reader.measure(path)
            except QuestionError as error:
                refusals.append(error)
                return Measured(path.question.question_id, None)

        for start in range(0, len(paths), WAVE):
            measured += models.submit(together(map(measure, paths[start : start + WAVE]))).result()
            rows = judged_rows(check_id, measured, replicas=len(settings.server) or 1, noise=noise)
            if rows["drift_verdicts"]["is_settled"].item():
                break
        seconds = time.monotonic() - began
    message = f"{len(refusals)} questions failed: {refusals[0]}" if refusals else None
    basis = "path" if can_score else "shared start"
    return {"basis": basis, "seconds": seconds, "message": message}, rows


def _open(models: Models, settings: Settings, server: str | None) -> bool:
    """Whether the model passed the checks that the probe needs. If not, it is opened without."""
    alone = {"server": (server,) if server else (), "paraphraser": None, "top_k": 1}
    try:
        models.open(settings.model_copy(update=alone), [PPCV])
    except InputError:
        models.open(settings.model_copy(update=alone), [COT])
        return False
    return True
