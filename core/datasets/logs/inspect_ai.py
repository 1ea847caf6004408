"""A log of inspect_ai, through its own reader."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from zipfile import BadZipFile, ZipFile

from ppcv.core.datasets import limits
from ppcv.core.datasets.formats import read_bytes
from ppcv.core.datasets.logs.log import (
    Log,
    LogFile,
    LoggedQuestion,
    Sample,
    TokenCounts,
    Wording,
    checked_score,
    choose_score,
    gold_of,
    public_values,
)
from ppcv.core.model.errors import InputError
from ppcv.core.model.gold import ALL_OF, ANY_OF
from ppcv.core.model.trace import FinishReason

if TYPE_CHECKING:
    from inspect_ai.log import EvalSample, EvalSpec

HARNESS = "inspect_ai"
# Most of an .eval log is its events, which are not kept in memory.
MAX_UNPACKED_BYTES = 10 * limits.MAX_FILE_BYTES
# inspect_ai's own conversion would take any other text for 0.
_GRADES = {"c": 1, "p": 0.5, "i": 0, "n": 0, "yes": 1, "no": 0, "true": 1, "false": 0}
_FINISH_REASONS: dict[str, FinishReason] = {
    "stop": "stop",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refusal",
}


class _LoggedScore(NamedTuple):
    value: object = None
    answer: str | None = None


def describe(path: Path) -> LogFile:
    """Check a log's size and read its header."""
    if not find_spec("inspect_ai"):
        raise InputError(f"Reading {path} takes inspect_ai. Install ppcv's extra, ppcv[inspect].")
    from inspect_ai.log import read_eval_log

    with _explain_damage(path):
        _check_size(path)
        spec = read_eval_log(path.resolve(), header_only=True).eval
    arguments = public_values({**spec.task_args_passed, "solver": spec.solver})
    own = {
        "inspect_ai_version": spec.packages.get("inspect_ai"),
        "commit": spec.revision and spec.revision.commit,
        "tags": ", ".join(spec.tags or ()),
        "created": spec.created,
    }
    return LogFile(
        path,
        HARNESS,
        spec.task,
        spec.model,
        spec.created,
        arguments=", ".join(f"{name}={value}" for name, value in sorted(arguments.items())),
        task_id=spec.task_id if spec.eval_set_id else "",
        launched_tasks=_tasks_of_eval_set(path.with_name("eval-set.json"), spec),
        meta=public_values(own | (spec.metadata or {})),
    )


def read(file: LogFile, wanted: Sequence[str]) -> Log:
    """Read a log's samples, with the score that `wanted` chooses."""
    from inspect_ai.log import read_eval_log

    with _explain_damage(file.path):
        log = read_eval_log(file.path.resolve(), exclude_fields={"events", "messages", "store"})
    logged = log.samples or []
    names = [name for sample in logged for name in _scores(sample)]
    problem = None if log.status == "success" else f"The log's status is {log.status}."
    if problem and not names:
        return Log(file, "", [], problem)
    name = choose_score(file.path, names, wanted)
    return Log(file, name, [_sample(each, name, file) for each in logged], problem)


@contextmanager
def _explain_damage(path: Path) -> Iterator[None]:
    """Turn what inspect_ai's readers raise on a bad file into an InputError."""
    from ijson import JSONError
    from zstandard import ZstdError

    try:
        yield
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply to be a log. Give a whole log.") from error
    except (OSError, ValueError, LookupError, TypeError, BadZipFile, ZstdError, JSONError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"inspect_ai cannot read {path} ({cause}). Give a whole log.") from error


def _check_size(path: Path) -> None:
    """Refuse a log that is too large, packed or unpacked."""
    limits.check_size(path.stat().st_size, str(path))
    if path.suffix.lower() == ".eval":
        with ZipFile(path) as archive:
            sizes = [member.file_size for member in archive.infolist()]
        limits.check_size(max(sizes, default=0), f"A part of {path}, unpacked,")
        if sum(sizes) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB. "
                "Run the task in smaller parts."
            )


def _tasks_of_eval_set(manifest: Path, spec: "EvalSpec") -> dict[str, str]:
    """The names, by id, of the tasks that the log's eval set gave to the log's model."""
    if not spec.eval_set_id or not manifest.is_file():
        return {}
    with _explain_damage(manifest):
        tasks = json.loads(read_bytes(manifest))["tasks"]
        own = [task for task in tasks if task["model"] == spec.model]
        return {task["task_id"]: task.get("name") or task["task_id"] for task in own}


def _scores(sample: "EvalSample") -> dict[str, _LoggedScore]:
    """A sample's scores by name. A scorer that gives a dict has SCORER,KEY for each value."""
    return {
        f"{scorer},{key}" if key else scorer: _LoggedScore(value, score.answer)
        for scorer, score in (sample.scores or {}).items()
        for key, value in (
            score.value if isinstance(score.value, dict) else {"": score.value}
        ).items()
    }


def _sample(sample: "EvalSample", name: str, file: LogFile) -> Sample:
    """One of inspect_ai's samples, with its score of that name or the reason why it has none."""
    value, answer = _scores(sample).get(name, _LoggedScore())
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(_GRADES.get(value.lower(), value))
    error = None
    if sample.invalidation:
        error = f"The sample was invalidated: {sample.invalidation.reason or 'no reason given'}"
    # NaN is inspect_ai's mark for a sample that could not be scored.
    elif value is None or value != value:
        error = sample.error.message if sample.error else f"The scorer {name} gave no score."
    output, usage = sample.output, sample.model_usage.get(file.model or "")
    return Sample(
        _question(sample),
        output.completion,
        answer=(output.completion if answer is None else answer) or None,
        score=checked_score(value, name, f"{file.path}, sample {sample.id}")
        if error is None
        else None,
        error=error,
        finish_reason=_FINISH_REASONS.get(output.stop_reason) if output.choices else None,
        tokens=TokenCounts(usage.total_tokens - usage.output_tokens, usage.output_tokens)
        if usage
        else None,
    )


def _question(sample: "EvalSample") -> LoggedQuestion:
    asked, choices = sample.input, tuple(sample.choices or ())
    text = asked if isinstance(asked, str) else "\n".join(message.text for message in asked)
    return LoggedQuestion(
        str(sample.id),
        Wording(text, choices),
        gold_of(sample.target, ALL_OF if choices else ANY_OF),
        sample.metadata,
        # shuffle_choices gives each run another order.
        content=Wording(text, tuple(sorted(choices))),
        old_content=Wording(text, choices),
    )
