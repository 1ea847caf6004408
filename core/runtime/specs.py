"""What a run is asked to do, fixed before any model is loaded."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import polars as pl

from ppcv.core.datasets import (
    Dataset,
    Source,
    apply_corrections,
    dataset_from_question,
    load_dataset,
)
from ppcv.core.model.errors import InputError
from ppcv.core.model.keys import content_key
from ppcv.core.model.method import Method, stages_of
from ppcv.core.model.run import RunInfo
from ppcv.core.model.score import Score
from ppcv.core.model.settings import Settings
from ppcv.core.model.settings.prompts import LIKELIHOOD
from ppcv.core.model.stages import DECIDE, GRADE, PARAPHRASE, Stage
from ppcv.core.paraphrases.judge import load_judge
from ppcv.core.paraphrases.similarity import load_embedder
from ppcv.core.runtime.models import Models, Role, role_of
from ppcv.core.runtime.prompt_parts import with_prompt_parts
from ppcv.core.scoring import check_kinds, kind_named, scored_by, suit_to_kinds
from ppcv.core.store import Database
from ppcv.core.store.questions import questions_of
from ppcv.core.store.user_rule import UserRule, read_rule

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class QuestionResult:
    """How one question of a run ended."""

    spec: "RunSpec"
    question_id: str
    question_key: str
    # By method, the main score first. Empty where the method has no gold or no answer, or failed.
    scores: Mapping[str, tuple[Score, ...]]
    # By method; None without a gold.
    is_correct: Mapping[str, bool | None]
    has_failed: bool


class EarlyStop(Protocol):
    """Orders the questions of the runs that share it, and says when they have asked enough."""

    def position(self, spec: "RunSpec", question_id: str) -> float:
        """A question's place in the order. The lowest is asked first."""
        ...

    def is_settled(self, results: Sequence[QuestionResult]) -> bool:
        """Take in new results, in the order of finishing. After True, no question is begun."""
        ...


@dataclass(frozen=True)
class RunSpec:
    settings: Settings
    dataset: str
    dataset_revision: str | None
    # Rows for the table `questions`, with each one's paraphrases from its file.
    questions: pl.DataFrame
    rule: UserRule | None = None
    # Those that the settings name. The flow fills them in, since methods are declared in tasks/.
    methods: tuple[Method, ...] = ()
    # A rerun: the run it starts from, and the stage it starts at.
    parent: RunInfo | None = None
    rerun_stage: Stage | None = None
    # A night: runs with the same `pin` share one set of paraphrases.
    suite: str | None = None
    suite_entry: str | None = None
    pin: str | None = None
    early_stop: EarlyStop | None = None
    # A resumed night whose model no drift check could vouch for asks many questions again.
    is_model_in_doubt: bool = False
    # For work that is no run, such as `ppcv paraphrase`: the one stage to take.
    only_stage: Stage | None = None

    @property
    def calls_model(self) -> bool:
        """False for a run that only grades or decides again on its parent's responses."""
        return self.rerun_stage not in (GRADE, DECIDE)

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """The stages to take. A rerun takes the earlier ones too, which find their calls cached."""
        if self.only_stage:
            return (self.only_stage,)
        *generating, _ = stages_of(self.methods) if self.calls_model else [DECIDE]
        is_judged = any(kind_named(kind).needs_grader_model for kind in self.kinds)
        return (*generating, *[GRADE] * (is_judged and self.rerun_stage != DECIDE), DECIDE)

    @property
    def kinds(self) -> set[str]:
        return set(self.questions["kind"])

    @property
    def roles(self) -> list[Role]:
        """The roles in which the run calls a model."""
        return list(dict.fromkeys(role_of(stage) for stage in self.stages if stage != DECIDE))

    @cached_property
    def database(self) -> Database:
        return Database(self.settings.db, lock_timeout=self.settings.lock_timeout)

    def opened_on(self, models: Models, offered: Sequence[Method] = ()) -> "RunSpec":
        """Connect and load all that the stages need. Returns the spec as it suits the model."""
        settings = self.settings
        if not self.only_stage and self.rerun_stage != DECIDE:
            check_kinds(self.kinds, settings, self.methods)
        if self.calls_model:
            settings = models.open(settings, self.methods, offered)
        for role in self.roles:
            models.for_role(role, settings)
        if PARAPHRASE in self.stages:
            load_embedder(settings.embedding_model)
            load_judge(settings.judge)
        return replace(self, settings=settings)


def question_results(
    specs: Mapping[str, RunSpec], questions: pl.DataFrame, verdicts: pl.DataFrame
) -> list[QuestionResult]:
    """The results in these rows of `questions` and `verdicts`, for the runs in `specs`."""
    columns = ("run_id", "question_id", "method", "scores", "is_correct")
    by_question = verdicts.select(columns).rows_by_key(columns[:2])
    results = []
    for run_id, name, key, error in questions[*columns[:2], "question_key", "error"].rows():
        if run_id in specs:
            own = by_question[run_id, name]
            scores = {method: tuple(Score(**s) for s in found or ()) for method, found, _ in own}
            marks = {method: is_correct for method, _, is_correct in own}
            results.append(QuestionResult(specs[run_id], name, key, scores, marks, bool(error)))
    return results


def run_spec(source: Source | Dataset, settings: Settings) -> RunSpec:
    """Read the questions, and prepare them as these settings ask."""
    dataset = source if isinstance(source, Dataset) else read_dataset(source, settings)
    settings = suit_to_kinds(settings, set(dataset.questions["kind"]))
    questions = with_prompts(dataset.questions.drop("written_gold"), settings)
    questions = questions.with_row_index("ordinal").with_columns(question_key=_keys(questions))
    return RunSpec(
        resolve_paths(settings),
        dataset.name,
        dataset.revision,
        with_corrections(questions, settings),
        read_rule(settings.rule.resolve()) if settings.rule else None,
    )


def _keys(questions: pl.DataFrame) -> pl.Series:
    """Each row's key. Rows that differ only in a column that the template takes are no repeats."""
    asked = questions_of(questions)
    keys = [content_key(each.key, each.template_values) for each in asked]
    variants = Counter(dict(zip(keys, (each.key for each in asked), strict=True)).values())
    return pl.Series(
        key if variants[each.key] > 1 else each.key for each, key in zip(asked, keys, strict=True)
    )


def with_prompts(questions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The questions with their prompts' examples and values. InputError if they cannot be asked."""
    if LIKELIHOOD in (settings.method, *settings.baseline):
        _check_options(questions)
    kinds, changed = set(questions["kind"]), settings.prompts.changed_kinds
    if changed and (unchanged := sorted(kinds - {*changed})):
        log.warning(
            "Note: your `%s` questions use the default prompt, since you set only %s.",
            "` and `".join(unchanged),
            ", ".join(f"[prompts.{kind}]" for kind in changed),
        )
    return with_prompt_parts(questions, settings)


def _check_options(questions: pl.DataFrame) -> None:
    """Raise InputError unless each question has options, of which one is right."""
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
    """Call `load_dataset` as these settings ask. Unlike `read_dataset`, it logs no notes."""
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


def read_question(
    text: str, choices: Sequence[str], gold: str | None, settings: Settings
) -> Dataset:
    """A dataset of the one question that `ppcv ask` was given."""
    return _log_dataset_notes(
        dataset_from_question(text, choices=choices, gold=gold, kind=settings.kind)
    )


def _log_dataset_notes(dataset: Dataset) -> Dataset:
    for note in (dataset.kind_line, *dataset.notes):
        log.info("%s", note)
    return dataset


def with_corrections(questions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The questions with the golds and exclusions of the setting `corrections` applied."""
    corrected, notes = apply_corrections(questions, settings.corrections)
    for note in notes:
        log.info("%s", note)
    return corrected


def resolve_paths(settings: Settings) -> Settings:
    """The settings with absolute paths and a named model, so that a rerun works from anywhere."""
    model = settings.model if settings.server else settings.embedded_name
    files = {"corrections": settings.corrections, "rule": settings.rule}
    found = {name: file and file.resolve() for name, file in files.items()}
    return settings.model_copy(update={"model": model, **found})
