"""The records that every harness's log is read into, and the steps that the readers share."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

from ppcv.core.datasets.golds import final_answer
from ppcv.core.datasets.table import Row, quoted
from ppcv.core.model.errors import InputError
from ppcv.core.model.gold import ANY_OF
from ppcv.core.model.score import Score
from ppcv.core.model.trace import FinishReason

_SECRET_NAME = re.compile(r"(?i)key|token(?!s|iz)|secret|passw|auth(?!or\b)|cred|cookie|header")
_SECRET_VALUE = re.compile(r"(?i)://\S*[@?]|\b(?:sk-|hf_|gh[pos]_)\w|\bbearer ")


class Wording(NamedTuple):
    """A question's text and options."""

    text: str
    choices: tuple[str, ...] = ()


class TokenCounts(NamedTuple):
    prompt: int
    generated: int


@dataclass(frozen=True)
class LoggedQuestion:
    """A question of a log, with the other columns of its row in the dataset."""

    question_id: str
    wording: Wording
    gold: str | None
    columns: Mapping[str, object]
    # What runs pair by: the wording, free of few-shot examples and of any shuffled order.
    content: Wording
    # What release 0.3 paired by, to find this question in the runs that it imported.
    old_content: Wording


@dataclass(frozen=True)
class Sample:
    """One response with the harness's answer and score. Each epoch is a sample of its own."""

    question: LoggedQuestion
    response: str
    answer: str | None
    # None where the harness gave none, and then `error` says why.
    score: Score | None
    error: str | None = None
    finish_reason: FinishReason | None = None
    tokens: TokenCounts | None = None
    # lm-eval's `repeats`: further responses, which have no answer or score of their own.
    repeats: tuple[str, ...] = ()


@dataclass(frozen=True)
class LogFile:
    """What a log says of itself, read without its samples."""

    path: Path
    harness: str
    task: str
    model: str | None
    written_at: str | None
    # The task's arguments, which tell apart two uses of one task.
    arguments: str = ""
    # Its id among the tasks that were launched together, and the name of each of those by id.
    task_id: str = ""
    launched_tasks: Mapping[str, str] = field(default_factory=dict)
    meta: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Log:
    """One task's samples, scored by one of its metrics."""

    file: LogFile
    score_name: str
    samples: list[Sample]
    # Why the log does not hold its whole evaluation.
    problem: str | None = None


def is_score_named(name: str, wanted: str) -> bool:
    """Whether `wanted` is the name, or one of its parts, as in exact_match,strict-match."""
    return wanted in (name, *name.split(","))


def choose_score(path: Path, names: Iterable[str], wanted: Sequence[str]) -> str:
    """The one score that is left after each of `wanted`, in turn, has narrowed the log's."""
    found = known = list(dict.fromkeys(names))
    if not known:
        raise InputError(f"{path} has no scored samples. Run it with samples logged and scored.")
    for each in wanted:
        matching = [name for name in found if is_score_named(name, each)]
        found = [each] if each in found else matching or found
    if len(found) > 1:
        is_unknown = wanted and not any(is_score_named(found[0], each) for each in wanted)
        problem = f"no score '{wanted[0]}'" if is_unknown else "several scores"
        flags = " or ".join(f"--score {name}" for name in found)
        raise InputError(f"{path} has {problem}. Choose one: {flags}")
    return found[0]


def checked_score(value: object, name: str, place: str) -> Score:
    """The value as a score, or an InputError if it is not a number from 0 to 1."""
    if isinstance(value, int | float) and 0 <= value <= 1:
        return Score(name, float(value))
    raise InputError(
        f"{place}: the score {name} is {quoted(str(value))}, not a number from 0 to 1, so it "
        "cannot be gated. Choose another with --score, or import the other logs without this one."
    )


def gold_of(target: object, joiner: str = ANY_OF) -> str | None:
    """The final answer in a target, or those of a list of targets, joined."""
    parts = (str(each).strip() for each in (target if isinstance(target, list) else [target]))
    golds = (final_answer(part.removesuffix("####"), Row("", None, {})) for part in parts)
    return joiner.join(dict.fromkeys(filter(None, golds))) or None


def labels_of(choices: Sequence[str]) -> list[str]:
    """A label for each option: A to Z, then 1, 2 and so on, as inspect_ai gives them."""
    return [*ascii_uppercase, *map(str, range(1, len(choices)))][: len(choices)]


def public_values(values: Mapping[str, object]) -> dict[str, str]:
    """The plain values as texts, without any whose name or form suggests a secret."""
    texts = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in values.items()
        if isinstance(value, str | int | float) and not _SECRET_NAME.search(name)
    }
    return {name: text for name, text in texts.items() if text and not _SECRET_VALUE.search(text)}
