"""A suite's entries. An entry's name says nothing of its model, so that a swap is gated."""

import os
import re
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from ppcv.core.datasets import hub
from ppcv.core.model.config_file import read_config
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import Settings, settings_for
from ppcv.core.model.settings.sources import anchor_paths
from ppcv.core.runtime.specs import RunSpec, run_spec

Table = dict[str, Any]

NAME = re.compile(r"\w[\w.-]*")
_SET_BY_THE_NIGHT = {
    "db": "All suites share one database: set it at the top of the file, or give --db.",
    "tag": "A night tags its own runs.",
    "fresh": "A night always calls the model afresh.",
}
# With one pinned set for each dataset, a second value of these would silently do nothing.
_WRITE_PARAPHRASES = ("paraphraser", "paraphrase_attempts", "paraphrase_temperature")


@dataclass(frozen=True)
class Entry:
    suite: str
    name: str
    # As ppcv.toml spells it, and where that is from any working folder.
    dataset: str
    source: str
    pin: str
    settings: Settings

    def spec(self, tag: str) -> RunSpec:
        settings = self.settings.model_copy(update={"tag": tag, "fresh": True})
        return replace(
            run_spec(self.source, settings),
            dataset=self.dataset,
            suite=self.suite,
            suite_entry=self.name,
            pin=self.pin,
        )


def expand_entries(
    suite: str,
    shared: Table,
    datasets: list[Table],
    models: list[Table],
    settings: list[Table],
    *,
    config: Path,
    db: str | Path | None,
) -> list[Entry]:
    where = f"suites.{suite}"
    _refuse_night_settings(where, shared)
    # A PPCV_* variable overrides the suite's settings, but not a model's, dataset's or table's.
    shared = {key: value for key, value in shared.items() if not os.getenv(f"PPCV_{key.upper()}")}
    top_prompts = {"prompts": read_config(config).get("prompts", {})}
    entries = []
    for (model_name, model), (dataset_name, dataset), (settings_name, variant) in product(
        _tables_by_name(where, "models", models).items(),
        _tables_by_name(where, "datasets", datasets).items(),
        _tables_by_name(where, "settings", settings).items(),
    ):
        name = "/".join(filter(None, (suite, dataset_name, model_name, settings_name)))
        values = _merge(top_prompts, shared, model, dataset, variant)
        written = values.pop("dataset")
        source = _dataset_source(written, config.parent)
        try:
            resolved = settings_for(
                source, config, _resolve_paths(values, config.parent) | {"db": db}
            )
        except InputError as error:
            raise InputError(f"Suite entry {name}: {error}") from None
        entries.append(Entry(suite, name, written, source, f"{suite}/{dataset_name}", resolved))
    if len({entry.name for entry in entries}) < len(entries):
        raise InputError(f"A model and a table of settings in {where} share a name. Change one.")
    return entries


def _tables_by_name(suite_key: str, axis: str, tables: list[Table]) -> dict[str, Table]:
    where, named = f"{suite_key}.{axis}", {}
    for number, table in enumerate(tables, 1):
        _refuse_night_settings(where, table)
        if axis == "datasets":
            default = _dataset_name(where, table.get("dataset"))
        else:
            _refuse_dataset_settings(where, table)
            # The first has no suffix, so that adding a second leaves it its baseline.
            default = "" if number == 1 else f"{'model' if axis == 'models' else axis}{number}"
        name = table.get("name", default)
        if "name" in table and not (isinstance(name, str) and NAME.fullmatch(name)):
            raise InputError(f"A name in {where} must be letters, digits, '-', '_' and '.'.")
        if name in named:
            form = '{ dataset = "...", name = "other" }' if axis == "datasets" else 'name = "other"'
            raise InputError(f"Two of {where} are named '{name}'. Rename one with {form}.")
        named[name] = {key: value for key, value in table.items() if key != "name"}
    return named


def _dataset_name(where: str, dataset: Any) -> str:
    if not isinstance(dataset, str) or not dataset.strip():
        raise InputError(f'Each of {where} must name its questions, as in dataset = "gsm8k".')
    name = dataset.partition("@")[0].rpartition("/")[2] if dataset.startswith("hf:") else None
    return re.sub(r"[^\w.-]+", "-", name or Path(dataset).stem)


def _refuse_night_settings(where: str, table: Table) -> None:
    for key, reason in _SET_BY_THE_NIGHT.items():
        if key in table:
            raise InputError(f"{where} cannot set '{key}'. {reason}")


def _refuse_dataset_settings(where: str, table: Table) -> None:
    if "dataset" in table:
        raise InputError(f"{where} cannot set 'dataset'. List it under datasets.")
    for key in _WRITE_PARAPHRASES:
        if key in table:
            raise InputError(
                f"{where} cannot set '{key}', since a dataset's entries share one pinned set of "
                "paraphrases. Set it for the suite or for a dataset."
            )


def _merge(*tables: Table) -> Table:
    """Later tables win. Prompts merge one by one, so that replacing one keeps the others."""
    merged: Table = {}
    for table in tables:
        prompts = [merged.get("prompts"), table.get("prompts")]
        merged |= table
        if isinstance(prompts[0], dict) and isinstance(prompts[1], dict):
            merged["prompts"] = prompts[0] | prompts[1]
    return merged


def _resolve_paths(values: Table, folder: Path) -> Table:
    anchored = anchor_paths(values, folder)
    for key in ("model", "tokenizer"):
        name = values.get(key)
        # With a server, `model` is the name to expect, not a place on this machine.
        is_place = key == "tokenizer" or not values.get("server")
        if is_place and isinstance(name, str) and name and (folder / name).is_dir():
            anchored[key] = str(folder / name)
    return anchored


def _dataset_source(dataset: str, folder: Path) -> str:
    if dataset == "demo" or dataset.startswith("hf:") or dataset in hub.BENCHMARKS:
        return dataset
    path = folder / Path(dataset).expanduser()
    return str(path) if path.suffix or path.exists() else dataset
