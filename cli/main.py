"""The list of commands, and how an error or a signal reaches the user."""

import logging
import os
import signal
import sys
from types import FrameType

import typer

from ppcv.cli import compare, files, nights, prune, reading, report, running, servers
from ppcv.cli.output import NoticeHandler, notice
from ppcv.core.errors import PpcvError

app = typer.Typer(
    help="Paraphrastic Probing and Consistency Verification. Start with: ppcv run demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    running.run,
    running.ask,
    running.rerun,
    reading.runs,
    reading.show,
    reading.sql,
    reading.export,
    report.report,
    compare.compare,
    nights.init,
    nights.nightly,
    nights.schedule,
    nights.baseline,
    prune.prune,
    files.data,
    files.grade,
    servers.doctor,
):
    app.command()(command)


class _Stopped(BaseException):
    def __init__(self, signal_number: int) -> None:
        self.exit_code = 128 + signal_number


def _stop(signal_number: int, frame: FrameType | None) -> None:
    raise _Stopped(signal_number)


def main() -> None:
    log = logging.getLogger("ppcv")
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [NoticeHandler()], False
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, _stop)
    try:
        app()
    except PpcvError as error:
        notice(f"Error: {error}")
        sys.exit(error.exit_code)
    except _Stopped as stopped:
        notice("Stopped. Finished work is kept, and the same command resumes it.")
        sys.exit(stopped.exit_code)
