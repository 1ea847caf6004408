"""A verdict's record, and its renderings for a terminal, a pull request and a CI system."""

from ppcv.core.monitoring.verdicts.checks import drift_verdict
from ppcv.core.monitoring.verdicts.record import (
    EXIT_CODES,
    Verdict,
    save_verdicts,
    verdicts_of_night,
)
from ppcv.core.monitoring.verdicts.rendering import check_targets, write_verdicts

__all__ = [
    "EXIT_CODES",
    "Verdict",
    "check_targets",
    "drift_verdict",
    "save_verdicts",
    "verdicts_of_night",
    "write_verdicts",
]
