"""The suites of ppcv.toml: models x datasets x settings, and what happens after a night."""

import difflib
import os
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, field_validator

from ppcv.core.gate.inputs import DEFAULT_ALPHA, DEFAULT_MARGIN, GREATEST_ALPHA
from ppcv.core.model.check import MEASURES
from ppcv.core.model.config_file import config_path, read_config
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import ModelSettings, Settings, validate
from ppcv.core.model.settings.prompts import Section
from ppcv.core.model.settings.served import variable_holding
from ppcv.core.store import Database
from ppcv.core.store.gate_baselines import ReferenceRun
from ppcv.core.suites.entries import NAME, Entry, Margin, expand_entries
from ppcv.core.suites.naming import named_as_before

DEFAULT_WEBHOOK_ENV = "PPCV_WEBHOOK_URL"


class SuiteOptions(Section):
    """A suite's own keys. Any other key in its table is a setting of its runs."""

    datasets: list[dict[str, Any]] = Field(min_length=1)
    models: list[dict[str, Any]] = Field(default_factory=lambda: [dict[str, Any]()], min_length=1)
    settings: list[dict[str, Any]] = Field(default_factory=lambda: [dict[str, Any]()], min_length=1)
    cron: str | None = Field(None, min_length=1)
    timezone: str = "UTC"
    alpha: float = Field(DEFAULT_ALPHA, gt=0, le=GREATEST_ALPHA)
    margin: Margin = DEFAULT_MARGIN
    # The most that each measure may grow against the baseline, as a ratio.
    limits: dict[str, Annotated[float, Field(ge=1, allow_inf_nan=False)]] = Field({})
    fail_on_drift: bool = False
    # The number of broken answers in which to look for a breaking token.
    explain: int = Field(20, ge=0)
    # The name of the variable that holds the URL, never the URL.
    webhook_env: Annotated[str, variable_holding("the URL")] = DEFAULT_WEBHOOK_ENV
    parquet: Path | None = None
    reports: Path | Literal[False] | None = None

    @field_validator("datasets", mode="before")
    @classmethod
    def _as_tables(cls, datasets: Any) -> Any:
        """Turn each dataset that is given by its name alone into a table."""
        if not isinstance(datasets, list):
            return datasets
        return [{"dataset": each} if isinstance(each, str) else each for each in datasets]

    @field_validator("limits")
    @classmethod
    def _are_measures(cls, limits: dict[str, float]) -> dict[str, float]:
        """Refuse a limit on anything that is not a known measure."""
        if unknown := limits.keys() - MEASURES:
            raise ValueError(f"has no '{min(unknown)}', only {', '.join(MEASURES)}")
        return limits

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        if name != "UTC" and name not in available_timezones():
            raise ValueError("must be an IANA time zone such as Europe/Berlin")
        return name


class Suite:
    """One table under [suites], checked. `flags` are settings that override the file's."""

    def __init__(self, name: str, table: Any, config: Path, flags: dict[str, Any]) -> None:
        if not NAME.fullmatch(name) or not isinstance(table, dict):
            raise InputError(
                f"suites.{name} in {config} must be a table such as [suites.math], named with "
                "letters, digits, '-' and '_'."
            )
        _refuse_unknown_keys(name, table)
        own = {key: value for key, value in table.items() if key in SuiteOptions.model_fields}
        shared = {key: value for key, value in table.items() if key not in own}
        for key in ("parquet", "reports"):
            if isinstance(own.get(key), str):
                own[key] = (config.parent / Path(own[key]).expanduser()).resolve()
        self.name = name
        self.config = config
        self.options = options = validate(SuiteOptions, own, where=f"suites.{name}.")
        self.entries: list[Entry] = expand_entries(
            name,
            shared,
            options.datasets,
            options.models,
            options.settings,
            config=config,
            flags=flags,
        )
        settings = self.entries[0].settings
        self.lock_timeout = settings.lock_timeout
        self.database = Database(settings.db, lock_timeout=self.lock_timeout)
        beside = self.database.path.with_name("reports")
        self.reports = beside if options.reports is None else options.reports or None

    @property
    def targets(self) -> dict[str, list[Entry]]:
        """The entries of each model and table of settings, by the name of that pair."""
        grouped: dict[str, list[Entry]] = {}
        for entry in self.entries:
            grouped.setdefault(entry.target, []).append(entry)
        return grouped

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters of the flow that runs it."""
        places = {"config": str(self.config), "db": str(self.database.path)}
        places |= {"reports": str(self.reports)} if self.reports else {}
        return {"suite": self.name, **places, "webhook_env": self.options.webhook_env}

    def keep_names(self, earlier: Sequence[ReferenceRun]) -> None:
        """Give unnamed models and tables of settings the names that they had in these runs."""
        self.entries = named_as_before(self.entries, earlier)

    def all_entries(self) -> tuple[list[Entry], set[str]]:
        """The entries of every suite in ppcv.toml, and the names of the unreadable suites."""
        entries, unreadable = list(self.entries), set()
        for name, table in read_config(self.config)["suites"].items():
            try:
                entries += Suite(name, table, self.config, {}).entries if name != self.name else []
            except InputError:
                unreadable.add(name)
        return entries, unreadable

    def today(self) -> date:
        """The date in the suite's time zone."""
        return datetime.now(ZoneInfo(self.options.timezone)).date()


def load_suites(
    names: Sequence[str] = (),
    *,
    config: str | Path | None = None,
    db: str | Path | None = None,
    meta: Mapping[str, str] | None = None,
) -> list[Suite]:
    """These suites, or all of them, with every entry's settings checked."""
    path = config_path(config)
    tables = read_config(config).get("suites")
    if not tables or not isinstance(tables, dict):
        remedy = "Add a table such as [suites.math]" if path.exists() else "Run `ppcv init`"
        raise InputError(f"There is no suite in {path}. {remedy}; see docs/nightly.md.")
    for name in names:
        if name not in tables:
            raise InputError(f"There is no suite '{name}' in {path}. It has {', '.join(tables)}.")
    flags = {"db": db, "meta": dict(meta or {})}
    return [
        Suite(name, tables[name], path.absolute(), flags) for name in dict.fromkeys(names or tables)
    ]


def refuse_unused_variables(suites: Sequence[Suite]) -> None:
    """Raise InputError if each suite has one model, and it overrides PPCV_SERVER or PPCV_MODEL.

    Such a night could pass on production, while the user takes it for a test of the candidate.
    """
    if any(suite.options.models[1:] for suite in suites):
        return
    entries = [entry for suite in suites for entry in suite.entries]
    for key in ("server", "model"):
        value = os.getenv(variable := f"PPCV_{key.upper()}")
        if not value or not all(key in entry.variants["model"].keys for entry in entries):
            continue
        wanted = getattr(validate(ModelSettings, {key: value}), key)
        if all(getattr(entry.settings, key) != wanted for entry in entries):
            raise InputError(
                f"{variable} and `models` in {suites[0].config.name} name different {key}s, so it "
                f"is unclear which to test. To use the variable, move `{key}` from `models` to "
                f"the top of the file. Otherwise, unset {variable}."
            )


def _refuse_unknown_keys(suite: str, table: dict[str, Any]) -> None:
    known = [*SuiteOptions.model_fields, *Settings.model_fields]
    for key in table:
        if key in known:
            continue
        close = difflib.get_close_matches(key, known, n=1)
        remedy = f"Did you mean '{close[0]}'?" if close else "See docs/nightly.md for the list."
        if "webhook" in key:
            remedy = (
                f"A webhook's URL is a secret, so it goes in the variable {DEFAULT_WEBHOOK_ENV}."
            )
        raise InputError(f"There is no setting 'suites.{suite}.{key}'. {remedy}")
