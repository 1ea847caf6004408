"""A suite's entries: every model on every dataset under every table of settings."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from ppcv.core.datasets import Dataset, hub
from ppcv.core.gate.baselines import entry_of
from ppcv.core.model.config_file import read_config
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import Settings, settings_for, validate
from ppcv.core.model.settings.prompts import Section
from ppcv.core.model.settings.sources import anchor_paths
from ppcv.core.runtime.specs import RunSpec, run_spec

Table = dict[str, Any]
Axis = Literal["model", "settings"]
Margin = Annotated[float, Field(gt=0, lt=1)]

NAME = re.compile(r"\w[\w.-]*")
_MERGED_BY_KEY = ("prompts", "meta")
_SET_BY_THE_NIGHT = {
    "db": "All suites share one database: set it at the top of the file, or give --db.",
    "tag": "A night tags its own runs.",
    "fresh": "A night never takes responses from the cache.",
}
# With one pinned set for each dataset, a second value of these would silently do nothing.
_WRITE_PARAPHRASES = ("paraphraser", "paraphrase_attempts", "paraphrase_temperature")


class Variant(NamedTuple):
    """One of a suite's models, or one of its tables of settings."""

    axis: Axis
    name: str
    # False where the name comes from its place in the list.
    is_named: bool
    # The settings that its table gives.
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    """One set of questions, for one model under one table of settings."""

    suite: str
    set_name: str
    variants: Mapping[Axis, Variant]
    # As ppcv.toml spells it, and where that is from any working folder.
    dataset: str
    source: str
    settings: Settings
    # The set must pass by itself, within this margin.
    margin: float | None

    @property
    def target(self) -> str:
        """The name of its model and settings, which get one verdict over all their sets."""
        return "/".join(filter(None, (self.suite, *(each.name for each in self.variants.values()))))

    @property
    def name(self) -> str:
        return entry_of(self.target, self.set_name)

    def spec(self, questions: Dataset, tag: str) -> RunSpec:
        """A run of its questions that asks the model afresh."""
        settings = self.settings.model_copy(update={"tag": tag, "fresh": True})
        return replace(
            run_spec(questions, settings),
            dataset=self.dataset,
            suite=self.suite,
            suite_entry=self.name,
            pin=f"{self.suite}/{self.set_name}",
        )


class _SetOptions(Section):
    """The keys of a dataset's table that are no settings of its runs."""

    margin: Margin | None = None


def expand_entries(
    suite: str,
    shared: Table,
    datasets: list[Table],
    models: list[Table],
    settings: list[Table],
    *,
    config: Path,
    flags: Table,
) -> list[Entry]:
    """An entry for each model, dataset and table of settings. `flags` override them all."""
    where = f"suites.{suite}"
    _refuse_night_settings(where, shared)
    # A PPCV_* variable overrides the suite's settings, but not a model's, dataset's or table's.
    shared = {key: value for key, value in shared.items() if not os.getenv(f"PPCV_{key.upper()}")}
    top = {key: value for key, value in read_config(config).items() if key in _MERGED_BY_KEY}
    entries = []
    for (model, model_table), (set_name, set_table), (variant, variant_table) in product(
        _variants(f"{where}.models", "model", models),
        _tables_by_name(f"{where}.datasets", datasets, None).items(),
        _variants(f"{where}.settings", "settings", settings),
    ):
        values = _merge(top, shared, model_table, set_table, variant_table)
        written = values.pop("dataset")
        own = validate(
            _SetOptions, {"margin": values.pop("margin", None)}, where=f"{where}.datasets."
        )
        source = _dataset_source(written, config.parent)
        try:
            resolved = settings_for(
                source, config, _merge(_resolve_paths(values, config.parent), flags)
            )
        except InputError as error:
            name = "/".join(filter(None, (suite, set_name, model.name, variant.name)))
            raise InputError(f"Suite entry {name}: {error}") from None
        variants: dict[Axis, Variant] = {"model": model, "settings": variant}
        entries.append(Entry(suite, set_name, variants, written, source, resolved, own.margin))
    if len({entry.name for entry in entries}) < len(entries):
        raise InputError(f"A model and a table of settings in {where} share a name. Change one.")
    return entries


def default_name(axis: Axis, number: int) -> str:
    """An unnamed table's name by its place. The first has none, so adding more renames nothing."""
    return "" if number == 1 else f"{axis}{number}"


def _variants(where: str, axis: Axis, tables: list[Table]) -> list[tuple[Variant, Table]]:
    """Each table of a suite's `models` or `settings`, named, with the settings that it gives."""
    named = _tables_by_name(where, tables, axis).items()
    return [
        (Variant(axis, name, "name" in written, tuple(table)), table)
        for (name, table), written in zip(named, tables, strict=True)
    ]


def _tables_by_name(where: str, tables: list[Table], axis: Axis | None) -> dict[str, Table]:
    """Check and name the tables of an axis or, without one, the datasets."""
    named = {}
    for number, table in enumerate(tables, 1):
        _refuse_night_settings(where, table)
        if axis:
            _refuse_dataset_settings(where, table)
        default = default_name(axis, number) if axis else _set_name(where, table.get("dataset"))
        name = table.get("name", default)
        if "name" in table and not (isinstance(name, str) and NAME.fullmatch(name)):
            raise InputError(f"A name in {where} must be letters, digits, '-', '_' and '.'.")
        if name in named:
            form = 'name = "other"' if axis else '{ dataset = "...", name = "other" }'
            raise InputError(f"Two of {where} are named '{name}'. Rename one with {form}.")
        named[name] = {key: value for key, value in table.items() if key != "name"}
    return named


def _set_name(where: str, dataset: Any) -> str:
    """A dataset's name in entries and in the paths of pages, made from its file's or Hub name."""
    if not isinstance(dataset, str) or not dataset.strip():
        raise InputError(f'Each of {where} must name its questions, as in dataset = "gsm8k".')
    name = dataset.partition("@")[0].rpartition("/")[2] if dataset.startswith("hf:") else None
    name = re.sub(r"[^\w.-]+", "-", name or Path(dataset).stem)
    # In a path, "." and ".." would be other folders.
    return name if name.strip(".") else "questions"


def _refuse_night_settings(where: str, table: Table) -> None:
    """Raise InputError if the table sets something that each night sets itself."""
    for key, reason in _SET_BY_THE_NIGHT.items():
        if key in table:
            raise InputError(f"{where} cannot set '{key}'. {reason}")


def _refuse_dataset_settings(where: str, table: Table) -> None:
    """Raise InputError if the table sets something that only a suite or a dataset may."""
    if "dataset" in table:
        raise InputError(f"{where} cannot set 'dataset'. List it under datasets.")
    if "margin" in table:
        raise InputError(f"{where} cannot set 'margin'. Set it for the suite or for a dataset.")
    for key in _WRITE_PARAPHRASES:
        if key in table:
            raise InputError(
                f"{where} cannot set '{key}', since all models share a dataset's "
                "paraphrases. Set it for the suite or for a dataset."
            )


def _merge(*tables: Table) -> Table:
    """Later tables win. Prompts and meta merge key by key, so replacing one keeps the others."""
    merged: Table = {}
    for table in tables:
        for key, value in table.items():
            earlier = merged.get(key)
            are_tables = isinstance(earlier, dict) and isinstance(value, dict)
            merged[key] = earlier | value if are_tables and key in _MERGED_BY_KEY else value
    return merged


def _resolve_paths(values: Table, folder: Path) -> Table:
    """Make the files and local models in these settings relative to the folder of ppcv.toml."""
    anchored = anchor_paths(values, folder)
    for key in ("model", "tokenizer"):
        name = values.get(key)
        # With a server, `model` is the name to expect, not a place on this machine.
        is_place = key == "tokenizer" or not values.get("server")
        if is_place and isinstance(name, str) and name and (folder / name).is_dir():
            anchored[key] = str(folder / name)
    return anchored


def _dataset_source(dataset: str, folder: Path) -> str:
    """A dataset as the loader takes it: a file's path in `folder`, or any other name as it is."""
    if dataset == "demo" or dataset.startswith("hf:") or dataset in hub.BENCHMARKS:
        return dataset
    path = folder / Path(dataset).expanduser()
    return str(path) if path.suffix or path.exists() else dataset
