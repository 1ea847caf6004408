"""Every setting of a run. None holds a secret, so all of them can be stored and shown."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ppcv.core.model.config_file import DEFAULT_DB
from ppcv.core.model.kind import KindName, known_kind
from ppcv.core.model.method import PPCV
from ppcv.core.model.question import Question
from ppcv.core.model.settings.grader import GraderSettings
from ppcv.core.model.settings.owners import FileFlag, Flag, Owner, Scope, owner_in
from ppcv.core.model.settings.presets import with_preset
from ppcv.core.model.settings.prompts import Prompts
from ppcv.core.model.settings.secrets import refuse_secrets
from ppcv.core.model.settings.served import ModelSettings, OneOrMore
from ppcv.core.model.stages import (
    BASELINES,
    CANDIDATES,
    DECIDE,
    GRADE,
    PARAPHRASE,
    PROBE,
    ROLLOUT,
    SOLVE,
)

QUESTIONS, CONNECTION, INVOCATION = Scope.QUESTIONS, Scope.CONNECTION, Scope.INVOCATION


def _as_label(value: Any) -> Any:
    """A value of `meta` as text, so that `step = 1000` is stored as `--meta step=1000` is."""
    return json.dumps(value) if isinstance(value, int | float) else value


class Settings(ModelSettings):
    """See docs/settings.md."""

    limit: Annotated[int | None, QUESTIONS, Flag("Take only the first N questions.", "N")] = Field(
        None, ge=1
    )
    sample: Annotated[bool, QUESTIONS, Flag("With --limit, take a seeded sample instead.")] = False
    kind: Annotated[
        Annotated[KindName, AfterValidator(known_kind)] | None,
        QUESTIONS,
        Flag("math, choice, text, json, tool, open or judged. [default: inferred]", "KIND"),
    ] = None
    columns: Annotated[
        dict[str, str], QUESTIONS, Flag("Map a column, as in question=prompt.", "OURS=THEIRS")
    ] = Field({})
    encoding: Annotated[str | None, QUESTIONS, Flag("The file's text encoding.", "NAME")] = None
    sheet: Annotated[str | None, QUESTIONS, Flag("The workbook's sheet.", "NAME")] = None
    decimal: Annotated[
        Literal["point", "comma"] | None, QUESTIONS, Flag("The file's decimal mark.", "point|comma")
    ] = None
    reader: Annotated[
        str | None, QUESTIONS, Flag("Your own function that maps each row.", "FILE.py:FUNCTION")
    ] = None
    skip_bad_rows: Annotated[bool, QUESTIONS, Flag("Skip invalid rows, and list them.")] = False
    preset: Annotated[
        Literal["authors"] | None,
        QUESTIONS,
        Flag("Default to the choices of the authors' code.", "authors"),
    ] = None

    method: Annotated[
        str, PARAPHRASE, Flag("ppcv, cot (plain decoding), all-wordings or another method.", "NAME")
    ] = PPCV.name
    seed: Annotated[int, PARAPHRASE, Flag("The seed for all sampling.", "S")] = Field(0, ge=0)
    paraphrases: Annotated[
        int | None, PARAPHRASE, Flag("Paraphrases per question. [default: 4; 3 with choices]", "N")
    ] = Field(None, ge=1, le=32)
    paraphrase_attempts: Annotated[int, PARAPHRASE] = Field(3, ge=1, le=20)
    paraphrase_temperature: Annotated[float, PARAPHRASE] = Field(0.8, gt=0, le=2)
    paraphraser: Annotated[ModelSettings | None, PARAPHRASE] = None
    embedding_model: Annotated[str, PARAPHRASE] = "Xenova/all-MiniLM-L6-v2"
    # An entailment model, or "rules" for none.
    judge: Annotated[str, PARAPHRASE] = Field(
        "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli", min_length=1
    )

    prompts: Annotated[Prompts, SOLVE] = Prompts()
    max_tokens: Annotated[int, SOLVE, Flag("The most tokens in a response.", "T")] = Field(
        1024, ge=1
    )
    stop: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], SOLVE] = ()

    critical_tokens: Annotated[int, PROBE, Flag("Positions to branch at.", "M")] = Field(
        1, ge=1, le=16
    )
    fork_before_answer: Annotated[bool, PROBE, Flag("Branch before the stated answer.")] = False

    top_k: Annotated[int, CANDIDATES, Flag("Branches at each critical token.", "K")] = Field(
        10, ge=1, le=100
    )
    min_candidate_probability: Annotated[
        float, CANDIDATES, Flag("Drop rarer branches; may change answers.", "P")
    ] = Field(0, ge=0, le=1)
    fork_when_stable: Annotated[bool, CANDIDATES] = False

    search: Annotated[
        Literal["pruned", "full"],
        ROLLOUT,
        Flag("pruned skips rollouts that cannot matter.", "pruned|full"),
    ] = "pruned"
    question_budget: Annotated[
        int | None, ROLLOUT, Flag("Rollout tokens per question; may change answers.", "TOKENS")
    ] = Field(None, ge=1)

    baseline: Annotated[
        tuple[str, ...],
        OneOrMore,
        AfterValidator(lambda names: tuple(sorted(set(names)))),
        BASELINES,
        Flag("Another method to run too, such as self-consistency. Repeatable.", "NAME"),
    ] = ()
    samples: Annotated[
        int | None,
        BASELINES,
        Flag("Samples per vote. [default: 40, or as many as PPCV's tokens allow]", "N"),
    ] = Field(None, ge=1, le=1024)
    sample_temperature: Annotated[float, BASELINES] = Field(0.7, gt=0, le=2)
    top_p: Annotated[float | None, BASELINES] = Field(None, gt=0, le=1)

    grader: Annotated[GraderSettings | None, GRADE] = None

    weight_lambda: Annotated[
        float, DECIDE, Flag("In a tie, how strongly to favour distant paraphrases.", "L")
    ] = Field(2, ge=0, le=100)
    tie_weights: Annotated[Literal["paper", "authors"], DECIDE] = "paper"
    rule: Annotated[Path | None, DECIDE, FileFlag("Your own decision rule.", "FILE.sql")] = None
    extractor: Annotated[
        str | None, DECIDE, FileFlag("Your own answer extractor.", "FILE.py:FUNCTION")
    ] = None
    scorer: Annotated[str | None, DECIDE, FileFlag("Your own scorer.", "FILE.py:FUNCTION")] = None
    scorer_timeout: Annotated[float, DECIDE] = Field(60, gt=0)
    corrections: Annotated[
        Path | None, DECIDE, FileFlag("Corrected golds and excluded questions.", "FILE")
    ] = None
    # Columns by whose values results are compared. None: those that suit.
    slices: Annotated[tuple[str, ...] | None, OneOrMore, DECIDE] = None

    concurrency: Annotated[
        int | None, CONNECTION, Flag("Calls in flight. [default: 128 per server]", "C")
    ] = Field(None, ge=1, le=8192)
    scorer_workers: Annotated[int, CONNECTION] = Field(8, ge=1, le=256)
    request_timeout: Annotated[float, CONNECTION] = Field(600, gt=0)
    outage_timeout: Annotated[float, CONNECTION] = Field(300, gt=0)
    # None: from the server's own noise.
    canary_tolerance: Annotated[float | None, CONNECTION] = Field(None, gt=0)
    # For a million tokens, in any one currency.
    prompt_price: Annotated[float | None, CONNECTION] = Field(None, ge=0)
    generated_price: Annotated[float | None, CONNECTION] = Field(None, ge=0)

    db: Annotated[Path, INVOCATION, Flag("The database.", "FILE")] = DEFAULT_DB
    tag: Annotated[str | None, INVOCATION, Flag("A name by which to find the run.", "NAME")] = (
        Field(None, min_length=1)
    )
    meta: Annotated[
        dict[Annotated[str, Field(min_length=1)], Annotated[str, BeforeValidator(_as_label)]],
        AfterValidator(refuse_secrets),
        INVOCATION,
        Flag("A label to store, such as commit=4f2a1c. Repeatable.", "KEY=VALUE"),
    ] = Field({})
    fresh: Annotated[bool, INVOCATION, Flag("Ignore the cache, except for paraphrases.")] = False
    run_budget: Annotated[
        int | None, INVOCATION, Flag("Stop the run after so many tokens.", "TOKENS")
    ] = Field(None, ge=1)
    ray: Annotated[str | None, INVOCATION, Flag("Run on a Ray cluster.", "local|ADDRESS")] = None
    lock_timeout: Annotated[float, INVOCATION] = Field(900, ge=0)
    device: Annotated[str | None, INVOCATION] = None

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        return with_preset(values)

    @model_validator(mode="after")
    def _check_ray(self) -> Self:
        if self.ray and not self.server:
            raise ValueError("--ray spreads the calls to a server. Add --server, or drop --ray.")
        if self.ray and self.run_budget:
            raise ValueError("--run-budget is counted in one process. Drop it, or drop --ray.")
        return self

    @classmethod
    def owner_of(cls, name: str) -> Owner:
        """The stage or scope of a setting, or of one prompt, as in `prompts.math`."""
        if name.startswith("prompts.") and name.endswith(("_paraphrase", ".chat_options")):
            return PARAPHRASE
        return owner_in(cls.model_fields[name.partition(".")[0]])

    def paraphrases_wanted(self, question: Question) -> int:
        """How many paraphrases this question should have."""
        return self.paraphrases or (3 if question.choices else 4)
