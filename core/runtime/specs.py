"""What a run is asked to do, settled before any model is loaded."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import polars as pl

from ppcv.core.datasets import (
    Dataset,
    Source,
    apply_corrections,
    dataset_from_question,
    load_dataset,
)
from ppcv.core.model.errors import InputError
from ppcv.core.model.run import RunInfo
from ppcv.core.model.settings import Settings
from ppcv.core.model.settings.prompts import LIKELIHOOD
from ppcv.core.model.stages import DECIDE, GRADE, Stage
from ppcv.core.runtime.prompt_parts import with_prompt_parts
from ppcv.core.store import Database
from ppcv.core.store.questions import question_of
from ppcv.core.store.user_rule import UserRule, read_rule

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunSpec:
    settings: Settings
    dataset: str
    dataset_revision: str | None
    # Rows for the table `questions`, with each one's paraphrases from its file.
    questions: pl.DataFrame
    # A rerun: the run it starts from, and the stage it starts at.
    parent: RunInfo | None = None
    rerun_stage: Stage | None = None
    # A night: runs with the same `pin` share one set of paraphrases.
    suite: str | None = None
    suite_entry: str | None = None
    pin: str | None = None
    rule: UserRule | None = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rule", self.settings.rule and read_rule(self.settings.rule))

    @property
    def calls_model(self) -> bool:
        """False for a run that only grades or decides again on its parent's responses."""
        return self.rerun_stage not in (GRADE, DECIDE)

    @property
    def calls_grader(self) -> bool:
        return self.rerun_stage != DECIDE and "judged" in self.questions["kind"]

    @property
    def database(self) -> Database:
        return Database(self.settings.db, lock_timeout=self.settings.lock_timeout)


def run_spec(source: str | Path | Dataset, settings: Settings) -> RunSpec:
    dataset = source if isinstance(source, Dataset) else read_dataset(source, settings)
    questions = with_prompts(dataset.questions.drop("written_gold"), settings)
    keys = [question_of(row).key for row in questions.iter_rows(named=True)]
    questions = questions.with_row_index("ordinal").with_columns(question_key=pl.Series(keys))
    return RunSpec(
        resolve_paths(settings), dataset.name, dataset.revision, correct(questions, settings)
    )


def with_prompts(questions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The questions as these settings ask them, or an error if they cannot."""
    if LIKELIHOOD in (settings.method, *settings.baseline):
        _check_options(questions)
    kinds, changed = set(questions["kind"]), settings.prompts.changed_kinds
    if changed and (unchanged := sorted(kinds - {*changed})):
        log.warning(
            "The %s questions get the default prompt, since the settings change only %s.",
            " and ".join(unchanged),
            ", ".join(f"[prompts.{kind}]" for kind in changed),
        )
    return with_prompt_parts(questions, settings)


def _check_options(questions: pl.DataFrame) -> None:
    if unfit := questions.filter(pl.col("labels").is_null() | pl.col("is_multi_select")).height:
        raise InputError(
            f"The method {LIKELIHOOD} picks one option, and {unfit:,} of {questions.height:,} "
            "questions have no options or take several. Use another method or, if the golds are "
            "fixed labels, pass --kind choice."
        )


def read_dataset(source: Source, settings: Settings) -> Dataset:
    """Load the questions, and log how they were read."""
    return _log_dataset_notes(load_questions(source, settings))


def load_questions(source: Source, settings: Settings) -> Dataset:
    return load_dataset(
        source,
        columns=settings.columns,
        limit=settings.limit,
        sample_seed=settings.seed if settings.sample else None,
        encoding=settings.encoding,
        sheet=settings.sheet,
        decimal=settings.decimal,
        skip_bad_rows=settings.skip_bad_rows,
        kind=settings.kind,
        reader=settings.reader,
        scored_by=scored_by(settings),
        templated=[
            name
            for kind in settings.prompts.changed_kinds
            for name in settings.prompts.of_kind(kind).column_names
        ],
    )


def scored_by(settings: Settings) -> Literal["scorer", "rubric"] | None:
    """What scores a response where there is no gold, if anything does."""
    if settings.scorer:
        return "scorer"
    return "rubric" if settings.grader and "rubric" in settings.grader.model_fields_set else None


def read_question(
    text: str, choices: Sequence[str], gold: str | None, settings: Settings
) -> Dataset:
    return _log_dataset_notes(
        dataset_from_question(text, choices=choices, gold=gold, kind=settings.kind)
    )


def _log_dataset_notes(dataset: Dataset) -> Dataset:
    for note in (dataset.kind_line, *dataset.notes):
        log.info("%s", note)
    return dataset


def correct(questions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    corrected, notes = apply_corrections(questions, settings.corrections)
    for note in notes:
        log.info("%s", note)
    return corrected


def resolve_paths(settings: Settings) -> Settings:
    """Spell out what depends on a default or the working folder, for a later rerun's sake."""
    model = settings.model if settings.server else settings.embedded_name
    files = {"corrections": settings.corrections, "rule": settings.rule}
    found = {name: file and file.resolve() for name, file in files.items()}
    return settings.model_copy(update={"model": model, **found})
