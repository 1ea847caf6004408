"""What a run is asked to do, settled before any model is loaded."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from ppcv.core.datasets import Dataset, apply_corrections, load_dataset
from ppcv.core.model.keys import question_key
from ppcv.core.model.settings import Settings, given_values, validate
from ppcv.core.model.stages import DECIDE, Stage
from ppcv.core.store import Database
from ppcv.core.store.tables import Row
from ppcv.core.store.user_rule import UserRule, read_rule

log = logging.getLogger(__name__)

CONTEXT_COLUMNS = (
    *("system_turn", "earlier_turns", "passage", "unit"),
    *("template_values", "example_turns", "used_columns"),
)
# Light enough for a laptop's CPU. Anything that the user sets wins over these.
_DEMO_SETTINGS = {"paraphrases": 3, "top_k": 3, "max_tokens": 256}


@dataclass(frozen=True)
class Order:
    settings: Settings
    dataset: str
    dataset_revision: str | None
    # Rows for the table `questions`, with each one's paraphrases from its file.
    questions: pl.DataFrame
    # A rerun: the run it starts from, and the stage it starts at.
    parent: Row | None = None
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
        """False for a run that only decides again on its parent's responses."""
        return self.rerun_stage != DECIDE

    @property
    def database(self) -> Database:
        return Database(self.settings.db, lock_timeout=self.settings.lock_timeout)


def settings_for(dataset: str | Path, config: str | Path | None, flags: dict[str, Any]) -> Settings:
    defaults = _DEMO_SETTINGS if dataset == "demo" else {}
    return validate(Settings, defaults | given_values(config, **flags))


def order_run(source: str | Path | Dataset, settings: Settings) -> Order:
    dataset = source if isinstance(source, Dataset) else read_dataset(source, settings)
    questions = dataset.questions.with_row_index("ordinal").with_columns(
        *(pl.lit(None, pl.String).alias(name) for name in CONTEXT_COLUMNS),
        kind=pl.when(pl.col("labels").is_null()).then(pl.lit("math")).otherwise(pl.lit("choice")),
        is_multi_select=False,
        question_key=pl.Series(
            [question_key(*row) for row in dataset.questions.select("question", "choices").rows()]
        ),
    )
    return Order(settle(settings), dataset.name, dataset.revision, correct(questions, settings))


def read_dataset(source: str | Path, settings: Settings) -> Dataset:
    dataset = load_dataset(
        source,
        columns=settings.columns,
        limit=settings.limit,
        sample_seed=settings.seed if settings.sample else None,
        encoding=settings.encoding,
        sheet=settings.sheet,
        decimal=settings.decimal,
        skip_bad_rows=settings.skip_bad_rows,
    )
    for note in dataset.notes:
        log.info("%s", note)
    return dataset


def correct(questions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    corrected, notes = apply_corrections(questions, settings.corrections)
    for note in notes:
        log.info("%s", note)
    return corrected


def settle(settings: Settings) -> Settings:
    """Spell out what depends on a default or the working folder, for a later rerun's sake."""
    model = settings.model if settings.server else settings.embedded_name
    files = {"corrections": settings.corrections, "rule": settings.rule}
    found = {name: file and file.resolve() for name, file in files.items()}
    return settings.model_copy(update={"model": model, **found})
