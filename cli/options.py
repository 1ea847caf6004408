"""Flags that several commands share. Each is None unless given, so that other sources can apply."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ppcv.cli.output import Format
from ppcv.core.method.methods import baseline_names
from ppcv.core.model.errors import InputError

Command = Callable[..., None]
Flags = dict[str, Any]

Db = Annotated[Path | None, Option(metavar="FILE", help="The database. [default: ppcv.duckdb]")]
Config = Annotated[Path | None, Option(metavar="FILE", help="Settings. [default: ppcv.toml]")]
OutputFormat = Annotated[Format, Option("--format", help="json is an array of objects.")]
VerdictFiles = Annotated[
    list[Path] | None,
    Option("--out", metavar="FILE", help="Write the verdicts as JUnit (.xml) or Markdown (.md)."),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object on stdout.")]


def _flag(kind: Any, metavar: str, text: str, *names: str) -> Any:
    return Annotated[kind | None, Option(*names, metavar=metavar, help=text)]


def _switch(name: str, text: str) -> Any:
    return Annotated[bool | None, Option(name, help=text)]


FILE_FLAGS = {
    "columns": _flag(list[str], "OURS=THEIRS", "Map a column, as in question=prompt.", "--column"),
    "encoding": _flag(str, "NAME", "The file's text encoding, if it is guessed wrongly."),
    "sheet": _flag(str, "NAME", "The workbook's sheet."),
    "decimal": _flag(str, "point|comma", "How the file writes decimals, if that is ambiguous."),
}
SELECTION_FLAGS = {
    "limit": _flag(int, "N", "Take only the first N questions."),
    "sample": _switch("--sample", "With --limit, take a seeded sample instead."),
    "skip_bad_rows": _switch("--skip-bad-rows", "Leave out the rows at fault, and name them."),
    "seed": _flag(int, "S", "Seeds the sample, the paraphrases and the baselines. [default: 0]"),
}
MODEL_FLAGS = {
    "model": _flag(str, "NAME", "A Hub name or a folder. With --server, the model to expect."),
    "server": _flag(list[str], "URL", "An inference server or chat endpoint; repeat for replicas."),
    "tokenizer": _flag(str, "NAME", "The tokenizer, if the server's model id does not name one."),
    "adapter": _flag(str, "NAME", "A LoRA adapter that the server has loaded."),
    "method": _flag(str, "NAME", "ppcv, cot (plain decoding) or a baseline. [default: ppcv]"),
    "top_k": _flag(int, "K", "Branches at the critical token. [default: 10]"),
    "max_tokens": _flag(int, "T", "The longest whole response. [default: 1024]"),
}
RUN_FLAGS = MODEL_FLAGS | {
    "model_version": _flag(str, "LABEL", "Your label for the weights; a new one misses the cache."),
    "preset": _flag(str, "authors", "Default to the choices of the authors' released code."),
    "paraphrases": _flag(int, "N", "Paraphrases a question. [default: 4; 3 with choices]"),
    "search": _flag(str, "pruned|full", "Both give the same answers. [default: pruned]"),
    "critical_tokens": _flag(int, "M", "Branch at the best M positions. [default: 1]"),
    "fork_before_answer": _switch("--fork-before-answer", "Branch before the stated answer."),
    "min_candidate_probability": _flag(float, "P", "Drop rarer branches; may change answers."),
    "question_budget": _flag(int, "TOKENS", "Rollout tokens a question; may change answers."),
    "run_budget": _flag(int, "TOKENS", "Stop cleanly before generating more than this."),
    "weight_lambda": _flag(float, "L", "How much less similar paraphrases weigh. [default: 2]"),
    "rule": _flag(Path, "FILE.sql", "Your own decision rule, scored beside the methods."),
    "extractor": _flag(str, "FILE.py:FUNCTION", "Your own answer extractor."),
    "corrections": _flag(Path, "FILE", "Corrected golds and excluded questions."),
    "baseline": _flag(list[str], "NAME", f"Repeatable: {', '.join(baseline_names())}."),
    "samples": _flag(int, "N", "Samples for a vote. [default: PPCV's tokens, or else 40]"),
    "fresh": _switch("--fresh", "Call the model afresh, reusing only paraphrases."),
    "concurrency": _flag(int, "C", "Calls in flight. [default: 128 a server]"),
    "ray": _flag(str, "local|ADDRESS", "Run the tasks on a Ray cluster."),
    "tag": _flag(str, "NAME", "A name by which to find the run."),
    "db": Db,
}


def with_flags(flags: dict[str, Any]) -> Callable[[Command], Command]:
    """Add these options to a command, which receives those given as its first argument."""

    def add_options(command: Command) -> Command:
        @wraps(command)
        def gather(**arguments: Any) -> None:
            given = {name: value for name in flags if (value := arguments.pop(name)) is not None}
            if "columns" in given:
                given["columns"] = dict(map(_split_column, given["columns"]))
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


def _split_column(mapping: str) -> tuple[str, str]:
    ours, separator, theirs = mapping.partition("=")
    if not separator:
        raise InputError(f"--column {mapping} lacks '='. Write it as --column question=prompt.")
    return ours.strip(), theirs.strip()
