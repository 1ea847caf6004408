"""The files and folders of one import, read as one model's logs with one log for each task."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ppcv.core.datasets.logs import inspect_ai, lm_eval
from ppcv.core.datasets.logs.log import Log, LogFile, is_score_named
from ppcv.core.datasets.table import listed
from ppcv.core.model.errors import InputError

logger = logging.getLogger(__name__)

# An imported run has one of these as its engine.
HARNESSES = (lm_eval.HARNESS, inspect_ai.HARNESS)

_READERS = {lm_eval.HARNESS: lm_eval.read, inspect_ai.HARNESS: inspect_ai.read}
_DESCRIBERS = {
    ".jsonl": lm_eval.describe,
    ".eval": inspect_ai.describe,
    ".json": inspect_ai.describe,
}
# The names that the harnesses give their logs. inspect_ai's start with the date.
_LOG_NAMES = ("samples_*.jsonl", "*.eval", "[0-9][0-9][0-9][0-9]-??-??T*.json")
_REMEDY = (
    "Give the samples_*.jsonl of lm-eval --log_samples, the .eval or .json logs of inspect_ai, "
    "or their folder."
)


@dataclass(frozen=True)
class LogGroup:
    """One model's logs from one harness, in the order of their tasks' names."""

    harness: str
    model: str
    logs: list[Log]
    # Tasks that were launched with those of a folder, and have no log in it.
    missing_tasks: list[str]

    @property
    def name(self) -> str:
        """The tasks' names, shortened if there are many."""
        tasks = [log.file.task for log in self.logs]
        return (
            ", ".join(tasks) if len(tasks) <= 3 else f"{tasks[0]} and {len(tasks) - 1} more tasks"
        )

    @property
    def meta(self) -> dict[str, str]:
        """The harness's own metadata. Where the logs differ, their values are listed."""
        values: dict[str, set[str]] = defaultdict(set)
        for log in self.logs:
            for name, value in log.file.meta.items():
                values[name].add(value)
        return {name: ", ".join(sorted(each)) for name, each in values.items()}

    def problems(self) -> Iterator[str]:
        """Each reason why the logs do not hold the whole evaluation, as a sentence."""
        for log in self.logs:
            if log.problem:
                yield f"{log.file.task}: {log.problem}" if len(self.logs) > 1 else log.problem
        if self.missing_tasks:
            yield (
                f"The folder has no log of {listed(self.missing_tasks)}. If that is meant, name "
                "the logs in place of their folder."
            )
        samples = [sample for log in self.logs for sample in log.samples]
        if unscored := sum(sample.score is None for sample in samples):
            yield f"{unscored} of {len(samples)} samples have no score."


def read_logs(
    paths: Sequence[Path], *, scores: Sequence[str] = (), model: str | None = None
) -> LogGroup:
    """Read logs and folders of logs.

    `scores` choose among each log's scorers, metrics and filters. `model` names the model, or
    picks one where the logs are of several.
    """
    folders = [path for path in paths if path.is_dir()]
    in_folders = _newest_attempts([file for folder in folders for file in _logs_in(folder)])
    named = [_describe(path) for path in paths if path not in folders]
    distinct = {file.path.resolve(): file for file in (*in_folders, *named)}
    files = _of_one_model(list(distinct.values()), model)
    if len({file.harness for file in files}) > 1:
        raise InputError(
            "These are logs of lm-eval and of inspect_ai. Import each harness's apart."
        )
    logs = [_READERS[file.harness](file, scores) for file in _with_distinct_tasks(files)]
    if not any(log.samples for log in logs):
        raise InputError(f"{logs[0].file.path} has no scored samples. {logs[0].problem}")
    for wanted in scores:
        if not any(is_score_named(log.score_name, wanted) for log in logs):
            used = listed(sorted({log.score_name for log in logs}))
            raise InputError(f"No log is scored by '{wanted}', only by {used}. Drop that --score.")
    [model] = [model] if model else {_model_of(file) for file in files}
    logged = {file.task_id for file in files}
    launched = [file.launched_tasks for file in in_folders if file in files]
    missing = {name for tasks in launched for key, name in tasks.items() if key not in logged}
    return LogGroup(files[0].harness, model, logs, sorted(missing))


def _describe(path: Path) -> LogFile:
    """Read a log's header with the reader that its suffix calls for."""
    describe = _DESCRIBERS.get(path.suffix.lower())
    if describe is None or not path.is_file() or path.match("results_*.json"):
        problem = "is not a log of samples" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. {_REMEDY}")
    return describe(path)


def _logs_in(folder: Path) -> list[LogFile]:
    """The logs in a folder and those below it, hidden ones apart."""
    paths = {
        path
        for name in _LOG_NAMES
        for path in folder.rglob(name)
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    }
    if not paths:
        raise InputError(f"{folder} holds no log of samples. {_REMEDY}")
    return [_describe(path) for path in sorted(paths)]


def _newest_attempts(files: list[LogFile]) -> list[LogFile]:
    """Leave out each log whose task was run again, by the same model, into the same folder."""
    newest = {
        (file.path.parent, file.model, file.task, file.arguments, file.task_id): file
        for file in sorted(files, key=lambda file: (file.written_at or "", file.path))
    }
    if older := [file.path.name for file in files if file not in newest.values()]:
        logger.warning("Left out, since their tasks have newer logs: %s.", listed(older))
    return list(newest.values())


def _of_one_model(files: list[LogFile], given: str | None) -> list[LogFile]:
    """All of the logs if they are of one model, or else those of the given one."""
    models = sorted({file.model for file in files if file.model})
    if len(models) < 2:
        return files
    if given not in models:
        raise InputError(
            f"These logs are of several models: {listed(models)}. Pick one by --model."
        )
    return [file for file in files if _model_of(file) == given]


def _model_of(file: LogFile) -> str:
    """The model that a log names, or an InputError if it names none."""
    if not file.model:
        raise InputError(
            f"{file.path} does not name its model. Keep it, under its own name, beside the "
            "results_*.json that lm-eval wrote with it, or give --model."
        )
    return file.model


def _with_distinct_tasks(files: list[LogFile]) -> list[LogFile]:
    """Sort the logs by task, and add its arguments to a task's name where two share the name."""
    uses = Counter(file.task for file in files)
    by_task: dict[str, LogFile] = {}
    for file in files:
        task = f"{file.task}({file.arguments})" if uses[file.task] > 1 else file.task
        if task in by_task:
            raise InputError(
                f"{by_task[task].path} and {file.path} are both logs of {file.task}. One import "
                "takes one log of each task, so import them apart."
            )
        by_task[task] = replace(file, task=task)
    return [by_task[task] for task in sorted(by_task)]
