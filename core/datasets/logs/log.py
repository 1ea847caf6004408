"""What every harness's log comes down to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from ppcv.core.datasets.golds import final_answer
from ppcv.core.datasets.table import Row, quoted
from ppcv.core.model.errors import InputError
from ppcv.core.model.trace import FinishReason
from ppcv.core.scoring import ANY_OF


@dataclass(frozen=True)
class Sample:
    """One response. Epochs and repeats share their question's id."""

    question_id: str
    question: str
    choices: tuple[str, ...]
    gold: str | None
    columns: Mapping[str, Any]
    response: str
    answer: str | None
    # None where the harness gave none, and then `error` says why.
    score: float | None
    error: str | None = None
    finish_reason: FinishReason | None = None
    # Those of the prompt, and those generated.
    tokens: tuple[int, int] | None = None


@dataclass(frozen=True)
class Log:
    harness: str
    task: str
    model: str | None
    written_at: str | None
    score_name: str
    samples: list[Sample]
    # Why the log does not hold its whole evaluation.
    shortfall: str | None = None


def choose_score(path: Path, names: Iterable[str], wanted: str | None) -> str:
    """A name may have parts, as in exact_match,strict-match. One that is unique will do."""
    known = list(dict.fromkeys(names))
    if not known:
        raise InputError(f"{path} has no scored samples. Run it with samples logged and scored.")
    found = [name for name in known if wanted in (None, name, *name.split(","))]
    if wanted not in known and len(found) != 1:
        problem = "several scores" if found else f"no score '{wanted}'"
        flags = " or ".join(f"--score {name}" for name in found or known)
        raise InputError(f"{path} has {problem}. Choose one: {flags}")
    return wanted if wanted in known else found[0]


def checked_score(value: object, name: str, place: str) -> float:
    if isinstance(value, int | float) and 0 <= value <= 1:
        return float(value)
    raise InputError(
        f"{place}: the score {name} is {quoted(str(value))}, not a number from 0 to 1, so it "
        "cannot be gated. Choose another with --score, or score the task as right or wrong."
    )


def gold_of(target: object, joiner: str = ANY_OF) -> str | None:
    parts = (str(each).strip() for each in (target if isinstance(target, list) else [target]))
    golds = (final_answer(part.removesuffix("####"), Row("", None, {})) for part in parts)
    return joiner.join(filter(None, golds)) or None


def labels_of(choices: Sequence[str]) -> list[str]:
    return [*ascii_uppercase, *map(str, range(1, len(choices)))][: len(choices)]
