"""Each setting's field says what it belongs to. Reruns, resuming and flags follow from that."""

from dataclasses import dataclass
from enum import Enum

from pydantic.fields import FieldInfo

from ppcv.core.model.stages import Stage


class Scope(Enum):
    """What a setting belongs to, if not to the first stage whose results it can change."""

    # A rerun keeps its parent's.
    QUESTIONS = "The questions"
    MODEL = "The model"
    # These cannot change a result, so a run may be resumed with other values of them.
    CONNECTION = "The connection"
    # Nor can these. They describe one start of a command, so a rerun never inherits them.
    INVOCATION = "The run"


@dataclass(frozen=True)
class Flag:
    """A setting's command-line option. Without a `metavar` it is a switch."""

    help: str
    metavar: str | None = None


class FileFlag(Flag):
    """Names a file that users edit, so a rerun takes it from ppcv.toml and not from its parent."""


Owner = Stage | Scope


def owner_in(field: FieldInfo) -> Owner:
    """The stage or scope that a setting's field is annotated with."""
    [owner] = (each for each in field.metadata if isinstance(each, Owner))
    return owner


def flag_in(field: FieldInfo) -> Flag | None:
    return next((each for each in field.metadata if isinstance(each, Flag)), None)
