"""The list of commands, and how an error or a signal reaches the user."""

import gc
import logging
import os
import re
import signal
import sys
from importlib import import_module
from io import TextIOWrapper
from keyword import iskeyword
from types import FrameType
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from ppcv.cli.output import NoticeHandler, notice
from ppcv.core.model.errors import PpcvError

# The commands under their headings in --help, each with its module in ppcv.cli.
_COMMANDS = {
    "Run a model": {"run": "running", "ask": "running", "rerun": "running", "doctor": "servers"},
    "Run a suite every night": {
        "init": "nights",
        "nightly": "nights",
        "schedule": "nights",
        "baseline": "nights",
        "prune": "prune",
    },
    "Find regressions": {
        "compare": "compare",
        "drift": "drift",
        "explain": "drift",
        "import": "importing",
    },
    "Read results": {
        "runs": "reading",
        "show": "reading",
        "sql": "reading",
        "export": "reading",
        "report": "report",
        "leaderboard": "leaderboard",
    },
    "Prepare questions": {
        "data": "files",
        "grade": "grade",
        "paraphrase": "paraphrases",
        "vet": "paraphrases",
    },
}


class _Program(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands under headings. A long summary wraps, where Typer would cut it."""
        width = max(map(len, self.commands))
        for heading, names in _COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    (name.ljust(width), self.commands[name].get_short_help_str(sys.maxsize))
                    for name in names
                )


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """No option's name has a space, so "-- an SQL comment" and "-5 + 3" are arguments."""
        ctx.ignore_unknown_options = any(re.match(r"-[^=]*\s", each) for each in args)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer groups options only in its boxed help, which reads brackets as markup."""
        groups: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for each in self.get_params(ctx):
            usual = "Arguments" if each.param_type_name == "argument" else "Options"
            if record := each.get_help_record(ctx):
                groups.setdefault(getattr(each, "rich_help_panel", None) or usual, []).append(
                    record
                )
        for title, records in groups.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from ppcv.core.store.schema import RELEASE

        print(f"ppcv {RELEASE}")
        raise typer.Exit


def _before_any_command(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the release.")
    ] = False,
) -> None:
    pass


def build_app(wanted: str | None = None) -> typer.Typer:
    """Build the app with only the wanted command, if it exists. The others are slow to import."""
    app = typer.Typer(
        cls=_Program,
        help="Evaluate a language model on your questions, and find out whether it got worse.",
        epilog="Try `ppcv run demo` first. `ppcv COMMAND --help` lists a command's flags.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    # Without a callback, Typer would also take a lone command for the whole program.
    app.callback()(_before_any_command)
    commands = [each for group in _COMMANDS.values() for each in group.items()]
    for name, module in [each for each in commands if each[0] == wanted] or commands:
        command = getattr(import_module(f"ppcv.cli.{module}"), name + "_" * iskeyword(name))
        app.command(name, cls=_Command)(command)
    return app


class _Stopped(BaseException):
    def __init__(self, signal_number: int) -> None:
        self.exit_code = 128 + signal_number


def _stop(signal_number: int, frame: FrameType | None) -> None:
    """The handler of SIGINT and SIGTERM: raise _Stopped, so that cleanup runs."""
    raise _Stopped(signal_number)


def _configure_libraries() -> None:
    """Silence the Hugging Face libraries, and tune torch, before either is imported."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    # Huge pages for the weights, which a CPU reads whole in every step.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def main() -> None:
    """Set up output and signals, run the command, and turn an error into its exit code."""
    # Imports and replies make millions of objects, and the usual setting walks them many times.
    gc.set_threshold(50_000)
    # Whatever the locale: questions hold any character, and JSON and CSV are read as UTF-8.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("ppcv")
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [NoticeHandler()], False
    _configure_libraries()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, _stop)
    try:
        build_app(*sys.argv[1:2])()
    except PpcvError as error:
        notice(f"Error: {error}")
        sys.exit(error.exit_code)
    except _Stopped as stopped:
        notice("Stopped. Finished work is kept, and the same command resumes it.")
        sys.exit(stopped.exit_code)
