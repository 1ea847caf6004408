"""The logs of other harnesses, read as data: no task, solver or scorer of theirs is loaded."""

from pathlib import Path

from ppcv.core.datasets.logs import inspect_ai, lm_eval
from ppcv.core.datasets.logs.log import Log, Sample, labels_of
from ppcv.core.model.errors import InputError

__all__ = ["HARNESSES", "Log", "Sample", "labels_of", "read_log"]

# An imported run has one of these as its engine.
HARNESSES = (lm_eval.HARNESS, inspect_ai.HARNESS)
_READERS = {".jsonl": lm_eval.read, ".eval": inspect_ai.read, ".json": inspect_ai.read}


def read_log(path: Path, score: str | None = None) -> Log:
    """`score` names one of several scorers, metrics or filters."""
    read = _READERS.get(path.suffix.lower())
    if read is None or not path.is_file() or path.match("results_*.json"):
        raise InputError(
            f"{path} {'is not a log of samples' if path.exists() else 'does not exist'}. Give a "
            "samples_*.jsonl of lm-eval --log_samples, or an .eval or .json log of inspect_ai."
        )
    return read(path, score)
