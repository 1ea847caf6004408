"""`ppcv doctor`: checking a job's servers and this machine before the job runs."""

import asyncio
import os
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from typer import Exit

from ppcv.cli.options import MODEL_FLAGS, Config, Db, Flags, with_flags
from ppcv.cli.output import say
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.method import stages_of
from ppcv.core.model.settings import ModelSettings, Settings, load_settings
from ppcv.core.model.stages import PARAPHRASE
from ppcv.core.store import Database

if TYPE_CHECKING:
    from ppcv.core.engines.servers import Check

_LOCK_SECONDS = 2


@with_flags(MODEL_FLAGS | {"db": Db})
def doctor(flags: Flags, config: Config = None) -> None:
    """Check that the servers and this machine are ready for a run, and say what to fix."""
    settings = load_settings(config, **flags)
    all_passed = True
    for subject, checks in groupby(_run_checks(settings), attrgetter("server")):
        say(subject, "bold")
        for check in checks:
            line = f"  {'ok  ' if check.is_ok else 'FAIL'} {check.name}: {check.detail}"
            say(line, "" if check.is_ok else "red")
            all_passed &= check.is_ok
    if not all_passed:
        raise Exit(1)


def _run_checks(settings: Settings) -> Iterator["Check"]:
    """Check each server that the job would call, then this machine, and yield the outcomes."""
    from ppcv.core.engines.servers import Check, Needs, diagnose
    from ppcv.core.runtime.needs import PARAPHRASER_NEEDS, server_needs
    from ppcv.tasks.methods import METHODS, methods_of

    methods = methods_of(settings)
    models: list[tuple[ModelSettings, Needs]] = [
        (settings, server_needs(settings, methods, list(METHODS.values())))
    ]
    local: dict[str, Callable[[], str]] = {"database": partial(_check_database, settings)}
    if PARAPHRASE in stages_of(methods):
        local["embedding model"] = partial(_check_embedder, settings.embedding_model)
        local["judge"] = partial(_check_judge, settings.judge)
        if settings.paraphraser:
            models.append((settings.paraphraser, PARAPHRASER_NEEDS))
    if settings.grader:
        models.append((settings.grader, PARAPHRASER_NEEDS))
    for model, needs in models:
        if model.server:
            yield from asyncio.run(
                diagnose(model, needs=needs, outage_timeout=settings.outage_timeout)
            )
        else:
            local["embedded engine"] = partial(_check_embedded_engine, model.embedded_name)
    for name, check in local.items():
        try:
            yield Check("This machine", name, True, check())
        except PpcvError as error:
            yield Check("This machine", name, False, str(error))


def _check_database(settings: Settings) -> str:
    """Raise unless the database can be made, or opened and written. Returns the finding."""
    database = Database(settings.db, lock_timeout=_LOCK_SECONDS)
    nearest = next(path for path in database.path.parents if path.exists())
    is_new = not database.path.exists()
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)) or not (
        is_new or os.access(database.path, os.W_OK)
    ):
        raise InputError(f"{database.path} cannot be written. Give --db another place.")
    if is_new:
        return f"{database.path} will be made by the first run"
    with database.read():
        return f"{database.path} opens"


def _check_embedder(name: str) -> str:
    from ppcv.core.paraphrases.similarity import load_embedder

    load_embedder(name)
    return f"'{name}' loads"


def _check_judge(name: str) -> str:
    """Load the model that checks paraphrases, if one is named. Returns the finding."""
    from ppcv.core.paraphrases.judge import load_judge

    return f"'{name}' loads" if load_judge(name) else "the rules alone"


def _check_embedded_engine(name: str) -> str:
    if find_spec("torch") is None:
        raise InputError("It needs torch. Give --server, or install the extra `local`.")
    return f"no server is named and torch is installed, so '{name}' will run in process"
