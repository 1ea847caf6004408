"""Settings: what they are, and where they come from."""

from ppcv.core.settings.model import DEFAULT_MODEL, ModelSettings, Settings
from ppcv.core.settings.sources import given_values, load_settings, validate

__all__ = [
    "DEFAULT_MODEL",
    "ModelSettings",
    "Settings",
    "given_values",
    "load_settings",
    "validate",
]
