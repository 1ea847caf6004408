"""The kinds of answer, by name. To add one, subclass `Kind` and `register` it."""

from collections.abc import Iterable, Sequence
from typing import Literal

from ppcv.core.model.errors import InputError
from ppcv.core.model.kind import KIND_NAMES, KindName
from ppcv.core.model.method import COT, PPCV, Method
from ppcv.core.model.settings import Settings
from ppcv.core.scoring.kinds.base import Kind, Submission
from ppcv.core.scoring.kinds.short import CHOICE, JSON, MATH, TEXT, kind_of
from ppcv.core.scoring.kinds.tool import Tool
from ppcv.core.scoring.kinds.whole import Judged, Open

__all__ = [
    "KINDS",
    "Kind",
    "Submission",
    "check_kinds",
    "kind_named",
    "kind_of",
    "register",
    "scored_by",
    "suit_to_kinds",
]

KINDS: dict[KindName, Kind] = {
    kind.name: kind for kind in (MATH, CHOICE, TEXT, JSON, Tool(), Open(), Judged())
}


def register(kind: Kind) -> None:
    """Make a kind available to --kind, in every command."""
    KINDS[kind.name] = kind
    if kind.name not in KIND_NAMES:
        KIND_NAMES.append(kind.name)


def kind_named(name: KindName) -> Kind:
    if name not in KINDS:
        raise InputError(f"There is no kind {name!r}. The kinds are {', '.join(KINDS)}.")
    return KINDS[name]


def scored_by(settings: Settings) -> Literal["scorer", "rubric"] | None:
    """What scores a question that has no gold under these settings, if anything does."""
    if settings.scorer:
        return "scorer"
    return "rubric" if settings.grader and settings.grader.has_own_rubric else None


def suit_to_kinds(settings: Settings, kinds: Iterable[KindName]) -> Settings:
    """The settings with plain decoding as the method, if none was set and PPCV cannot be used."""
    is_unfit = any(kind_named(name).objection_to(PPCV) for name in set(kinds))
    if is_unfit and "method" not in settings.model_fields_set:
        return settings.model_copy(update={"method": COT.name})
    return settings


def check_kinds(kinds: Iterable[KindName], settings: Settings, methods: Sequence[Method]) -> None:
    """Raise InputError if one of the kinds cannot be used with these settings and methods."""
    for name in sorted(set(kinds)):
        kind_named(name).check(settings, methods)
