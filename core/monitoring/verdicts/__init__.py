"""A verdict's record, and its renderings for a terminal, a pull request and a CI system."""

from ppcv.core.monitoring.verdicts.files import check_targets, drift_verdict, write_verdicts
from ppcv.core.monitoring.verdicts.record import (
    EXIT_CODES,
    Verdict,
    save_verdicts,
    verdict_of_run,
    verdicts_of_night,
)

__all__ = [
    "EXIT_CODES",
    "Verdict",
    "check_targets",
    "drift_verdict",
    "save_verdicts",
    "verdict_of_run",
    "verdicts_of_night",
    "write_verdicts",
]
