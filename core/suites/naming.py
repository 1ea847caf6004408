"""Keeping the names of unnamed models and tables of settings when they change places."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

from ppcv.core.gate.baselines import suite_of, target_of, variants_of
from ppcv.core.store.gate_baselines import ReferenceRun
from ppcv.core.suites.entries import Axis, Entry, Variant, default_name


def named_as_before(entries: Sequence[Entry], earlier: Sequence[ReferenceRun]) -> list[Entry]:
    """These entries of a suite, each unnamed table under the name that it had in the earlier runs.

    A table is recognised by the values that it sets. One that is not keeps the name of its place,
    if that is free, so a model that replaces another is gated against it.
    """
    earlier = [run for run in earlier if suite_of(run.entry) == entries[0].suite]
    renamed = _earlier_names(entries, earlier, "model", "settings")
    renamed |= _earlier_names(entries, earlier, "settings", "model")
    return [
        replace(entry, variants={axis: renamed.get(v, v) for axis, v in entry.variants.items()})
        for entry in entries
    ]


def _earlier_names(
    entries: Sequence[Entry], earlier: Sequence[ReferenceRun], axis: Axis, other_axis: Axis
) -> dict[Variant, Variant]:
    """Each unnamed table of one axis, and the same table under the name that it should have."""
    first_entries = {entry.variants[axis]: entry for entry in reversed(entries)}
    unnamed = [each for each in reversed(first_entries) if not each.is_named]
    taken = {each.name for each in first_entries if each.is_named}
    other_names = {entry.variants[other_axis].name for entry in entries}
    named_runs = [
        (name, run)
        for run in earlier
        if (name := _default_name_in(run.entry, axis, other_axis, other_names)) is not None
    ]
    names: dict[Variant, str] = {}

    def take_first_free(table: Variant, wanted: Iterable[str]) -> None:
        name = next((each for each in wanted if each not in taken), None)
        if table not in names and name is not None:
            names[table] = name
            taken.add(name)

    # A table that sets more goes first, since its runs also have the values of one that sets less.
    for table in sorted(unnamed, key=lambda each: -len(each.keys)):
        values = first_entries[table].settings.model_dump(mode="json", include=set(table.keys))
        fitting = [name for name, run in named_runs if values.items() <= run.settings.items()]
        if values:
            take_first_free(table, sorted(fitting, key=lambda name: name != table.name))
    for table in unnamed:
        take_first_free(table, [table.name])
    for table in unnamed:
        take_first_free(table, (default_name(axis, number) for number in count(1)))
    return {table: table._replace(name=name) for table, name in names.items()}


def _default_name_in(entry: str, axis: Axis, other_axis: Axis, other_names: set[str]) -> str | None:
    """The name that an entry's table of this axis got from its place; None if it has its own."""
    name = "/".join(
        part
        for part in variants_of(target_of(entry))
        if part not in other_names and not re.fullmatch(rf"{other_axis}\d+", part)
    )
    return name if re.fullmatch(rf"({axis}\d+)?", name) else None
