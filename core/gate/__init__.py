"""The gate: comparing runs with their baselines, and the verdict with its renderings."""

from ppcv.core.gate.comparison import Comparison, compare, compare_runs
from ppcv.core.gate.findings import drift_verdict
from ppcv.core.gate.rendering import check_targets, write_verdicts
from ppcv.core.gate.verdict import EXIT_CODES, Verdict, save_verdicts, verdicts_of_night

__all__ = [
    "EXIT_CODES",
    "Comparison",
    "Verdict",
    "check_targets",
    "compare",
    "compare_runs",
    "drift_verdict",
    "save_verdicts",
    "verdicts_of_night",
    "write_verdicts",
]
