"""A log of inspect_ai, through its own reader."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

from ppcv.core.datasets.golds import ALL_OF
from ppcv.core.datasets.logs.log import Log, Sample, checked_score, choose_score, gold_of
from ppcv.core.model.errors import InputError
from ppcv.core.model.trace import FinishReason
from ppcv.core.scoring import ANY_OF

if TYPE_CHECKING:
    from inspect_ai.log import EvalSample

HARNESS = "inspect_ai"
# Its own conversion takes any other text for 0.
_GRADES = {"c": 1, "p": 0.5, "i": 0, "n": 0, "yes": 1, "no": 0, "true": 1, "false": 0}
_FINISHES: dict[str, FinishReason] = {
    "stop": "stop",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refusal",
}


def read(path: Path, wanted: str | None) -> Log:
    if not find_spec("inspect_ai"):
        raise InputError(f"Reading {path} takes inspect_ai. Install ppcv's extra, ppcv[inspect].")
    from ijson import JSONError
    from inspect_ai.log import read_eval_log
    from zstandard import ZstdError

    try:
        log = read_eval_log(path.resolve(), exclude_fields={"events", "messages", "store"})
    except (OSError, ValueError, LookupError, TypeError, BadZipFile, ZstdError, JSONError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"inspect_ai cannot read {path} ({cause}). Give a whole log.") from error
    logged, model = log.samples or [], log.eval.model
    name = choose_score(path, (name for each in logged for name in _scores(each)), wanted)
    samples = [_sample(each, name, model, path) for each in logged]
    shortfall = None if log.status == "success" else f"The log's status is {log.status}."
    return Log(HARNESS, log.eval.task, model, log.eval.created, name, samples, shortfall)


def _scores(sample: "EvalSample") -> dict[str, tuple[Any, str | None]]:
    """Each value with its scorer's answer. A scorer may give a table of values."""
    return {
        f"{scorer},{key}" if key else scorer: (value, score.answer)
        for scorer, score in (sample.scores or {}).items()
        for key, value in (
            score.value if isinstance(score.value, dict) else {"": score.value}
        ).items()
    }


def _sample(sample: "EvalSample", name: str, model: str, path: Path) -> Sample:
    value, answer = _scores(sample).get(name, (None, None))
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(_GRADES.get(value.lower(), value))
    # NaN is its mark for a sample that could not be scored.
    is_scored = value is not None and value == value
    failure = sample.error.message if sample.error else f"The scorer {name} gave no score."
    asked, output, usage = sample.input, sample.output, sample.model_usage.get(model)
    return Sample(
        str(sample.id),
        asked if isinstance(asked, str) else "\n".join(message.text for message in asked),
        tuple(sample.choices or ()),
        gold_of(sample.target, ALL_OF if sample.choices else ANY_OF),
        sample.metadata,
        output.completion,
        (output.completion if answer is None else answer) or None,
        checked_score(value, name, f"{path}, sample {sample.id}") if is_scored else None,
        None if is_scored else failure,
        _FINISHES.get(output.stop_reason) if output.choices else None,
        (usage.total_tokens - usage.output_tokens, usage.output_tokens) if usage else None,
    )
