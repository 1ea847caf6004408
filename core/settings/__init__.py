"""Settings: what they are, and where they come from."""

from ppcv.core.settings.model import (
    BASELINES,
    DEFAULT_MODEL,
    STAGES,
    Baseline,
    ModelSettings,
    Settings,
    Stage,
)
from ppcv.core.settings.sources import given_values, load_settings, validate

__all__ = [
    "BASELINES",
    "DEFAULT_MODEL",
    "STAGES",
    "Baseline",
    "ModelSettings",
    "Settings",
    "Stage",
    "given_values",
    "load_settings",
    "validate",
]
