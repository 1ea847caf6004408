"""Every setting of a run. None holds a secret, so all of them can be stored and shown."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from ppcv.core.config_file import DEFAULT_DB
from ppcv.core.settings.prompts import Prompts, Section
from ppcv.core.stages import BASELINES, Baseline

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",") if part.strip())
    return value


def _path_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value


def variable_holding(secret: str) -> AfterValidator:
    """For a setting that names a secret's variable, where the secret itself may be pasted."""

    def check(name: str) -> str:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError(f"must be the upper-case name of the variable that holds {secret}")
        return name

    return AfterValidator(check)


_OneOrMore = BeforeValidator(_split_commas)
_NameOrPath = Annotated[str | None, BeforeValidator(_path_as_text)]


class ModelSettings(Section):
    """Which model answers, and where."""

    model: _NameOrPath = None
    server: Annotated[tuple[str, ...], _OneOrMore] = ()
    tokenizer: _NameOrPath = None
    adapter: str | None = None
    model_version: str | None = None
    # The name of the variable that holds the key, never the key.
    api_key_env: Annotated[str, variable_holding("the key")] = "PPCV_API_KEY"

    @property
    def embedded_name(self) -> str:
        name = self.model or DEFAULT_MODEL
        folder = Path(name).expanduser()
        return str(folder.resolve()) if folder.is_dir() else name

    @field_validator("server")
    @classmethod
    def _are_plain_urls(cls, servers: tuple[str, ...]) -> tuple[str, ...]:
        for server in servers:
            url = urlsplit(server)
            if "@" in server or url.query or url.fragment:
                raise ValueError("must not carry a password or query; put the key in PPCV_API_KEY")
            if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
                raise ValueError("must be a URL such as http://localhost:8080")
            try:
                url.hostname.encode("idna")
            except UnicodeError:
                raise ValueError("has an empty or overlong part in its host's name") from None
        return tuple(dict.fromkeys(server.rstrip("/") for server in servers))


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

    method: Literal["ppcv", "cot"] = "ppcv"
    prompts: Prompts = Prompts()
    # None: 4, or 3 for multiple choice.
    paraphrases: int | None = Field(None, ge=1, le=32)
    paraphrase_attempts: int = Field(3, ge=1, le=20)
    paraphrase_temperature: float = Field(0.8, gt=0, le=2)
    paraphraser: ModelSettings | None = None
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    max_tokens: int = Field(1024, ge=1)
    critical_tokens: int = Field(1, ge=1, le=16)
    fork_before_answer: bool = False
    top_k: int = Field(10, ge=1, le=100)
    min_candidate_probability: float = Field(0, ge=0, le=1)
    search: Literal["pruned", "full"] = "pruned"
    question_budget: int | None = Field(None, ge=1)
    weight_lambda: float = Field(2, ge=0, le=100)
    extractor: str | None = None
    corrections: Path | None = None

    baseline: Annotated[tuple[Baseline, ...], _OneOrMore] = ()
    # None: as many tokens as PPCV generated.
    samples: int | None = Field(None, ge=1, le=1024)
    sample_temperature: float = Field(0.7, gt=0, le=2)

    fresh: bool = False
    run_budget: int | None = Field(None, ge=1)
    # None: 128 requests for each server, or 64 rows in the embedded engine's batch.
    concurrency: int | None = Field(None, ge=1, le=8192)
    request_timeout: float = Field(600, gt=0)
    outage_timeout: float = Field(300, gt=0)
    lock_timeout: float = Field(900, ge=0)
    # None: 0.3, or 0.002 for an exact engine.
    canary_tolerance: float | None = Field(None, gt=0)
    device: str | None = None
    # "local", or a Ray cluster's address.
    ray: str | None = None

    @field_validator("baseline")
    @classmethod
    def _each_once(cls, names: tuple[Baseline, ...]) -> tuple[Baseline, ...]:
        return tuple(name for name in BASELINES if name in names)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        needs_ppcv = set(self.baseline) - ({"self-consistency"} if self.samples else set())
        if self.method == "cot" and needs_ppcv:
            raise ValueError(
                "With --method cot, the only baseline is self-consistency with --samples. "
                "Drop --method cot or the baseline."
            )
        if self.ray and not self.server:
            raise ValueError("--ray spreads the calls to a server. Add --server, or drop --ray.")
        if self.ray and self.run_budget:
            raise ValueError("--run-budget is counted in one process. Drop it, or drop --ray.")
        return self

    def paraphrases_wanted(self, *, is_multiple_choice: bool) -> int:
        return self.paraphrases or (3 if is_multiple_choice else 4)
