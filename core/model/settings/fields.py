"""Every setting of a run. None holds a secret, so all of them can be stored and shown."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ppcv.core.method.methods import METHODS, PPCV, baseline_names
from ppcv.core.model.config_file import DEFAULT_DB
from ppcv.core.model.kind import Kind
from ppcv.core.model.question import Question
from ppcv.core.model.settings.grader import GraderSettings
from ppcv.core.model.settings.presets import with_preset
from ppcv.core.model.settings.prompts import Prompts
from ppcv.core.model.settings.served import ModelSettings, OneOrMore


class Settings(ModelSettings):
    """See docs/settings.md."""

    db: Path = DEFAULT_DB
    tag: str | None = Field(None, min_length=1)

    limit: int | None = Field(None, ge=1)
    sample: bool = False
    seed: int = Field(0, ge=0)
    columns: dict[str, str] = Field(default_factory=dict)
    encoding: str | None = None
    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None
    skip_bad_rows: bool = False
    # None: inferred from the whole set.
    kind: Kind | None = None

    method: str = PPCV.name
    preset: Literal["authors"] | None = None
    prompts: Prompts = Prompts()
    # None: 4, or 3 for multiple choice.
    paraphrases: int | None = Field(None, ge=1, le=32)
    paraphrase_attempts: int = Field(3, ge=1, le=20)
    paraphrase_temperature: float = Field(0.8, gt=0, le=2)
    paraphraser: ModelSettings | None = None
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    # An entailment model, or "rules" for none.
    judge: str = Field("cross-encoder/nli-deberta-v3-xsmall", min_length=1)
    max_tokens: int = Field(1024, ge=1)
    stop: tuple[str, ...] = ()
    critical_tokens: int = Field(1, ge=1, le=16)
    fork_before_answer: bool = False
    fork_when_stable: bool = False
    top_k: int = Field(10, ge=1, le=100)
    min_candidate_probability: float = Field(0, ge=0, le=1)
    search: Literal["pruned", "full"] = "pruned"
    question_budget: int | None = Field(None, ge=1)
    weight_lambda: float = Field(2, ge=0, le=100)
    tie_weights: Literal["paper", "authors"] = "paper"
    rule: Path | None = None
    extractor: str | None = None
    scorer: str | None = None
    grader: GraderSettings | None = None
    corrections: Path | None = None

    baseline: Annotated[tuple[str, ...], OneOrMore] = ()
    # None: as many tokens as PPCV generated; 40 without PPCV, and at most for adaptive sampling.
    samples: int | None = Field(None, ge=1, le=1024)
    sample_temperature: float = Field(0.7, gt=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)

    # For a million tokens, in any one currency.
    prompt_price: float | None = Field(None, ge=0)
    generated_price: float | None = Field(None, ge=0)

    fresh: bool = False
    run_budget: int | None = Field(None, ge=1)
    # None: 128 requests for each server, or as many rows as fit the embedded engine's memory.
    concurrency: int | None = Field(None, ge=1, le=8192)
    request_timeout: float = Field(600, gt=0)
    outage_timeout: float = Field(300, gt=0)
    lock_timeout: float = Field(900, ge=0)
    # None: 0.3, or 0.002 for an exact engine.
    canary_tolerance: float | None = Field(None, gt=0)
    device: str | None = None
    # "local", or a Ray cluster's address.
    ray: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _start_from_the_preset(cls, values: Any) -> Any:
        return with_preset(values)

    @field_validator("method")
    @classmethod
    def _is_a_method(cls, name: str) -> str:
        if name not in METHODS:
            raise ValueError(f"should be one of {', '.join(METHODS)}")
        return name

    @field_validator("baseline")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if set(names) - set(baseline_names()):
            raise ValueError(f"should be among {', '.join(baseline_names())}")
        return tuple(name for name in METHODS if name in names)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.ray and not self.server:
            raise ValueError("--ray spreads the calls to a server. Add --server, or drop --ray.")
        if self.ray and self.run_budget:
            raise ValueError("--run-budget is counted in one process. Drop it, or drop --ray.")
        return self

    @property
    def runs_ppcv(self) -> bool:
        return self.method == PPCV.name

    def paraphrases_wanted(self, question: Question) -> int:
        return self.paraphrases or (3 if question.choices else 4)
