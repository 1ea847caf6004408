"""A drift check from its settings to its stored verdict, one server at a time."""

import time
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

import polars as pl

from ppcv.core.drift.readings import Reader
from ppcv.core.drift.result import Drift
from ppcv.core.drift.served import least_noise, other_model
from ppcv.core.model.errors import InputError, PpcvError, QuestionError
from ppcv.core.model.keys import new_attempt_id
from ppcv.core.model.method import COT, PPCV
from ppcv.core.model.run import RunInfo
from ppcv.core.model.settings import Settings, validate
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.models import Models
from ppcv.core.store import Database
from ppcv.core.store.drift import Measured, StoredPath, judged_rows, read_checks, read_paths
from ppcv.core.store.models import stored_identity
from ppcv.core.store.pending import land_batches, write_batch
from ppcv.core.store.tables import Row

DEFAULT_LIMIT = 256
# The verdict is taken after so many questions. 59 that stay put bound the share that moved by 5%.
LOOKS = (8, 24, 59, 128, DEFAULT_LIMIT)


def check_drift(
    database: Database,
    base: RunInfo,
    settings: Settings,
    *,
    night: str | None = None,
    limit: int = DEFAULT_LIMIT,
) -> Drift:
    """A server that cannot be checked is stored as inconclusive, with the reason."""
    paths = read_paths(database, base.run_id, night, limit)
    header = {"base_run_id": base.run_id, "run_id": night, "checked_at": datetime.now(UTC)}
    check_ids = []
    for server in settings.server or [None]:
        check_ids.append(new_attempt_id())
        check = header | {"check_id": check_ids[-1], "server": server, "seconds": 0}
        try:
            rows = _check_server(database, check, base, paths, settings)
        except PpcvError as error:
            if not night and len(settings.server) < 2:
                raise
            rows = judged_rows(check | {"message": str(error)}, [])
        write_batch(database, rows)
    land_batches(database)
    checks = read_checks(database, "check_id::varchar in ?", [check_ids])
    if len(checks) < len(check_ids):
        raise PpcvError("The drift check could not be stored, as said above. Run it again.")
    return Drift(checks)


def _check_server(
    database: Database, check: Row, base: RunInfo, paths: list[StoredPath], settings: Settings
) -> dict[str, pl.DataFrame]:
    if not any(any(path.base.probabilities) for path in paths):
        raise InputError(
            f"Run {base.run_id} has no tokens with probabilities for these questions: it was "
            "imported, its tokens were pruned, or its endpoint gave none. Choose another base."
        )
    with closing(Models()) as models:
        can_score = _open(models, settings, check["server"]) and base.engine != "chat"
        today = models.solver.identity
        if "probabilities" not in today.info.abilities:
            raise InputError("The endpoint gives no token probabilities. Use one with logprobs.")
        then = stored_identity(database, base.model_id, today)
        check = check | {
            "basis": "path" if can_score else "shared start",
            "other_model": other_model(base, then, today),
            "base_questions": paths[0].base_questions,
        }
        reader = Reader(models.solver, settings, validate(Settings, base.settings), can_score)
        judge = partial(judged_rows, replicas=len(settings.server) or 1, noise=least_noise(then))
        by_id = {path.question.question_id: path for path in paths}
        measured: dict[str, Measured] = {}
        began = time.monotonic()

        async def read(path: StoredPath) -> None:
            name = path.question.question_id
            try:
                first = measured.get(name)
                measured[name] = await (reader.again(path, first) if first else reader.first(path))
            except QuestionError as error:
                measured[name] = Measured(name, None)
                check["message"] = f"Some questions could not be read, such as {name}: {error}"

        for count in (*(look for look in LOOKS if look < len(paths)), len(paths)):
            unread = paths[len(measured) : count]
            while unread:
                models.submit(together(map(read, unread))).result()
                rows = judge(check | {"seconds": time.monotonic() - began}, [*measured.values()])
                suspects = rows["drift_questions"].filter("is_suspect")["question_id"]
                unread = [by_id[name] for name in suspects if len(measured[name].signals) == 1]
            if rows["drift_verdicts"]["is_settled"].item():
                break
    return rows


def _open(models: Models, settings: Settings, server: str | None) -> bool:
    """Whether the model passed the checks that the probe needs. If not, it is opened without."""
    alone = {"server": (server,) if server else (), "paraphraser": None, "top_k": 1}
    try:
        models.open(settings.model_copy(update=alone), [PPCV])
    except InputError:
        models.open(settings.model_copy(update=alone), [COT])
        return False
    return True
