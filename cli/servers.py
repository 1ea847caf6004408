"""Checking a server before a job depends on it."""

import asyncio
from importlib.util import find_spec

from typer import Exit

from ppcv.cli.options import MODEL_FLAGS, Config, Flags, with_flags
from ppcv.cli.output import say
from ppcv.core.errors import InputError
from ppcv.core.settings import load_settings


@with_flags(MODEL_FLAGS)
def doctor(flags: Flags, config: Config = None) -> None:
    """Check that the servers can run the method, and name what mends each failure."""
    from ppcv.core.engines.servers import diagnose
    from ppcv.core.job.models import server_needs

    settings = load_settings(config, **flags)
    if not settings.server:
        if find_spec("torch") is None:
            raise InputError(
                "There is nothing to check. Give --server, or install the extra `local`."
            )
        say("No server is named, and torch is installed: runs will use the embedded engine.")
        return
    checks = asyncio.run(diagnose(settings, needs=server_needs(settings)))
    for server in settings.server:
        say(server, "bold")
        for check in checks:
            if check.server == server:
                line = f"  {'ok  ' if check.is_ok else 'FAIL'} {check.name}: {check.detail}"
                say(line.removesuffix(": "), "" if check.is_ok else "red")
    if not all(check.is_ok for check in checks):
        raise Exit(1)
