"""Whether the model that is served now is the one that a stored run met, token by token."""

from ppcv.core.drift.result import Drift, drift_of_night

__all__ = ["Drift", "drift_of_night"]
