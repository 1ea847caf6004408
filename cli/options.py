"""Flags that several commands share. Each is None unless given, so that other sources can apply."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_origin

from typer import Option

from ppcv.cli.output import Format
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import Settings
from ppcv.core.model.settings.owners import Flag, Scope, flag_in

Command = Callable[..., None]
Flags = dict[str, Any]

Db = Annotated[Path | None, Option(metavar="FILE", help="The database. [default: ppcv.duckdb]")]
Config = Annotated[Path | None, Option(metavar="FILE", help="Settings. [default: ppcv.toml]")]
OutputFormat = Annotated[Format, Option("--format", help="json is an array of objects.")]


def _clear_verdict_files(paths: list[Path] | None) -> list[Path] | None:
    """Check the --out files and delete old ones, before a mistake in another flag can stop that."""
    from ppcv.core.gate import check_targets

    check_targets(paths or ())
    return paths


VerdictFiles = Annotated[
    list[Path] | None,
    Option(
        "--out",
        metavar="FILE",
        help="Write the verdicts as JUnit (.xml) or Markdown (.md).",
        callback=_clear_verdict_files,
        is_eager=True,
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object on stdout.")]

# The help shows these first, and the rest under what they belong to.
_USUAL = ("server", "model", "method", "baseline", "samples", "limit", "max_tokens", "tag", "db")
# The settings whose flags take KEY=VALUE.
_PAIR_EXAMPLES = {"columns": "question=prompt", "meta": "commit=4f2a1c"}


def _flag_name(setting: str) -> str:
    return "--column" if setting == "columns" else f"--{setting.replace('_', '-')}"


def _option(name: str, flag: Flag) -> Any:
    """A setting's option. Its value stays text, for the settings to convert and check."""
    field, owner = Settings.model_fields[name], Settings.owner_of(name)
    is_repeated = get_origin(field.annotation) in (tuple, dict)
    kind: Any = list[str] if is_repeated else str if flag.metavar else bool
    group = owner.value if isinstance(owner, Scope) else f"The stage {owner.name}"
    has_default = kind is str and field.default is not None
    option = Option(
        _flag_name(name),
        metavar=flag.metavar,
        help=flag.help + f" [default: {field.default}]" * has_default,
        rich_help_panel=None if name in _USUAL else group,
    )
    return Annotated[kind | None, option]


RUN_FLAGS = {
    name: _option(name, flag)
    for name in dict.fromkeys((*_USUAL, *Settings.model_fields))
    if (flag := flag_in(Settings.model_fields[name]))
}


def flags_for(*names: str) -> dict[str, Any]:
    """The command-line options of these settings, for `with_flags`."""
    return {name: RUN_FLAGS[name] for name in names}


FILE_FLAGS = flags_for("columns", "encoding", "sheet", "decimal", "reader")
SELECTION_FLAGS = flags_for("limit", "sample", "skip_bad_rows", "seed", "kind")
MODEL_FLAGS = flags_for("model", "server", "tokenizer", "adapter", "method", "top_k", "max_tokens")


def with_flags(flags: dict[str, Any]) -> Callable[[Command], Command]:
    """Add these options to a command, which receives those given as its first argument."""

    def add_options(command: Command) -> Command:
        @wraps(command)
        def gather(**arguments: Any) -> None:
            given = {name: value for name in flags if (value := arguments.pop(name)) is not None}
            for name in given.keys() & _PAIR_EXAMPLES:
                given[name] = dict(_split_pair(name, pair) for pair in given[name])
            command(given, **arguments)

        own = list(inspect.signature(command).parameters.values())[1:]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in flags.items()
        ]
        vars(gather)["__signature__"] = inspect.Signature([*own, *added])
        gather.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
        return gather

    return add_options


def _split_pair(setting: str, pair: str) -> tuple[str, str]:
    key, separator, value = pair.partition("=")
    if not separator:
        flag = _flag_name(setting)
        raise InputError(f"{flag} {pair} lacks '='. Write it as {flag} {_PAIR_EXAMPLES[setting]}.")
    return key.strip(), value.strip()
