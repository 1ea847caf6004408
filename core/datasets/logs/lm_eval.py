"""A samples file of lm-evaluation-harness, and the results file that was written with it."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ppcv.core.datasets.formats import read_bytes
from ppcv.core.datasets.logs.lm_eval_samples import Line, read_samples
from ppcv.core.datasets.logs.log import Log, LogFile, checked_score, choose_score, public_values
from ppcv.core.model.errors import InputError

HARNESS = "lm-eval"
_FILE_NAME = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
# Before lm-eval 0.4.7 a line does not list its metrics: they are its other keys.
_FIXED_KEYS = {
    *("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter"),
    *("doc_hash", "prompt_hash", "target_hash"),
}
# Any other argument of the model, such as base_url or header, may hold a secret.
_PUBLIC_MODEL_ARGS = (
    *("pretrained", "model", "peft", "delta", "revision", "dtype", "quantization", "gguf_file"),
    *("tokenizer", "max_length", "max_model_len", "tensor_parallel_size"),
)


def describe(path: Path) -> LogFile:
    """What a log's name and its results file say of it."""
    task, date = name.groups() if (name := _FILE_NAME.fullmatch(path.name)) else (path.stem, None)
    results = _read_results(path, date)
    with _explain_damage(f"The results file of {path}"):
        return LogFile(
            path,
            HARNESS,
            task,
            results.get("model_name") or None,
            date,
            task_id=task,
            launched_tasks={each: each for each in results.get("n-samples", ())},
            meta=_meta(results, task),
        )


def read(file: LogFile, wanted: Sequence[str]) -> Log:
    """Read a log's samples, with the score that `wanted` chooses."""
    path, task, results = file.path, file.task, _read_results(file.path, file.written_at)
    with _explain_damage(f"The results file of {path}"):
        config = results.get("configs", {}).get(task, {})
        reported = results.get("results", {}).get(task, ())
        filters = list(dict.fromkeys(name.rpartition(",")[2] for name in reported if "," in name))
        is_gain = dict(results.get("higher_is_better", {}).get(task, {}))
        expected = int(results.get("n-samples", {}).get(task, {}).get("effective", 0))
    by_score = _lines_by_score(path, filters)
    name = choose_score(path, by_score, wanted)
    metric, _, filter_name = name.rpartition(",")
    lines = []
    for place, row in by_score[name].values():
        with _explain_damage(place):
            lines.append(Line.parse(row, checked_score(row[metric], name, place)))
    if is_gain.get(metric) is False:
        raise InputError(f"{path}: a lower {name} is better. Choose another with --score.")
    with _explain_damage(str(path)):
        samples = read_samples(lines, metric, filter_name, config)
    expected = max(expected, len(set().union(*by_score.values())))
    is_short = len(lines) < expected
    problem = f"The log scores {len(lines)} of {expected} questions." if is_short else None
    return Log(file, name, samples, problem)


@contextmanager
def _explain_damage(place: str) -> Iterator[None]:
    """Turn JSON that is broken, or has another shape than lm-eval's, into an InputError."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else cause
        raise InputError(
            f"{place} is not as lm-eval writes it ({cause}). Give the files that --log_samples "
            "wrote, from lm-eval 0.4.3 or later."
        ) from error


def _read_results(log: Path, date: str | None) -> dict[str, Any]:
    """The results file that has the log's date in its name; empty if there is none."""
    for path in log.parent.glob(f"[!.]*_{date}.json"):
        with _explain_damage(str(path)):
            return dict(json.loads(read_bytes(path)))
    return {}


def _meta(results: dict[str, Any], task: str) -> dict[str, str]:
    """The harness's version, the commit, the model's public arguments and the user's --metadata."""
    config = results.get("config") or {}
    model_args = config.get("model_args") or {}
    if isinstance(model_args, str):
        pairs = (pair.partition("=") for pair in model_args.split(","))
        model_args = {name.strip(): value for name, _, value in pairs}
    # lm-eval adds all of the model's arguments to each task's metadata.
    metadata = results.get("configs", {}).get(task, {}).get("metadata") or {}
    not_own = {*model_args, "version", "config_source"}
    return public_values(
        {name: results.get(name) for name in ("lm_eval_version", "git_hash", "model_source")}
        | {name: config.get(name) for name in ("model_revision", "model_sha", "model_dtype")}
        | {"limit": config.get("limit"), "num_fewshot": results.get("n-shot", {}).get(task)}
        | {name: model_args.get(name) for name in _PUBLIC_MODEL_ARGS}
        | {name: metadata[name] for name in metadata if name not in not_own}
    )


def _lines_by_score(path: Path, filters: list[str]) -> dict[str, dict[int, tuple[str, Any]]]:
    """For each METRIC,FILTER and document, the place and content of the line that scores it."""
    by_score: dict[str, dict[int, tuple[str, Any]]] = defaultdict(dict)
    seen = Counter[int]()
    for number, text in enumerate(read_bytes(path).splitlines(), 1):
        if not text.strip():
            continue
        place = f"{path}, line {number}"
        with _explain_damage(place):
            row = json.loads(text)
            document = row["doc_id"]
            filter_name = row.get("filter") or _nth_filter(filters, seen[document], place)
            seen[document] += 1
            for metric in row.get("metrics", [key for key in row if key not in _FIXED_KEYS]):
                if document in (scored := by_score[f"{metric},{filter_name}"]):
                    raise ValueError(f"document {document} is there twice")
                scored[document] = place, row
    return by_score


def _nth_filter(filters: list[str], index: int, place: str) -> str:
    """The filter of a line that names none: a document has a line for each, in their order."""
    if index < len(filters or ["none"]):
        return filters[index] if filters else "none"
    raise InputError(
        f"{place} repeats a document, and lm-eval before 0.4.7 does not log for which filter. "
        "Keep the log, under its own name, beside the results_*.json that was written with it."
    )
