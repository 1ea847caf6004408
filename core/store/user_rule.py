"""A user's own decision rule: a query over copies of the views, with no column of golds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import duckdb
import polars as pl

from ppcv.core.datasets.formats.text import decode
from ppcv.core.datasets.table import Reading, Table
from ppcv.core.model.errors import InputError
from ppcv.core.store.read_only import is_reading
from ppcv.core.store.rules import view_of

_VIEWS = (
    *("questions", "responses", "paraphrases", "method_answers", "final_answers", "forks"),
    *("critical_tokens", "candidates", "branch_answers", "branch_grid", "branch_consistency"),
)
# Only columns known to owe nothing to a gold. The file's other columns may hold a worked solution.
_GOLD_FREE_COLUMN = re.compile(
    r"run_id|question(_id|_kind)?|ordinal|choices|labels|passage|system_turn|earlier_turns|"
    r"tools|"
    r"error(_stage)?|method|branch|variant|text|(initial_|final_)?answer|finish_reason|"
    r"(generated|prompt)_tokens|cost|is_(retokenized|bound|skipped|winner)|attempt|source|"
    r"(expected_|top_)?probability|similarity|weight|rejection|flag|outcome|paraphrases|agrees|"
    r"(weighted_|max_)?consistency|confidence|rank|position|token(_id)?|top_token|delta|"
    r"paraphrases\.score"
)
_SANDBOX_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "python_enable_replacements": False,
    "lock_configuration": True,
    # So that a rule whose ties fall by row order gives the same answers each time.
    "threads": 1,
}


@dataclass(frozen=True)
class UserRule:
    path: Path
    query: str

    @property
    def name(self) -> str:
        return self.path.stem

    def answers(self, frames: Mapping[str, pl.DataFrame]) -> dict[str, str]:
        """Run the query over these tables, and return its answers by question id."""
        words = set(re.findall(r"\w+", self.query.lower()))
        with duckdb.connect(config=_SANDBOX_CONFIG) as connection:
            for name in words & set(_VIEWS):
                view = view_of(name, frames)
                shown = [
                    c
                    for c in view.columns
                    if any(map(_GOLD_FREE_COLUMN.fullmatch, (c, f"{name}.{c}")))
                ]
                connection.register(name, view.select(shown).to_arrow())
            try:
                result = connection.sql(self.query)
                if not {"question_id", "answer"} <= set(map(str.lower, result.columns)):
                    raise self._error("must select the columns question_id and answer.")
                rows = result.select("question_id::varchar, answer::varchar").distinct().fetchall()
            except duckdb.Error as error:
                raise self._error(
                    f"failed: {error}\nIt may read these views, less their columns of golds and "
                    f"verdicts, and nothing else: {', '.join(_VIEWS)}."
                ) from error
        known = set(frames["questions"]["question_id"]) if frames else None
        answers: dict[str, str] = {}
        for question_id, answer in rows:
            if known is not None and question_id not in known:
                raise self._error(f"gives {question_id!r} as an id. Take the ids from the views.")
            if answer is not None and answers.setdefault(question_id, answer) != answer:
                raise self._error(f"gives question {question_id} several answers. Keep one row.")
        return answers

    def _error(self, problem: str) -> InputError:
        return InputError(f"The rule {self.path} {problem}")


def read_rule(path: Path) -> UserRule:
    """Read a rule's file and try it on empty views, so that most faults show before a run."""
    try:
        text = decode(path.read_bytes(), Table(str(path), Reading({}, takes_flags=False)))
    except OSError as error:
        raise InputError(f"Cannot read the rule {path}: {error.strerror}. Check --rule.") from error
    rule = UserRule(path, text)
    try:
        if not is_reading(text):
            raise InputError(f"The rule {path} must be one SELECT statement, which only reads.")
    except duckdb.Error as error:
        raise InputError(f"The rule {path} is not valid SQL: {error}") from error
    rule.answers({})
    return rule
