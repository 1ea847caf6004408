"""The gate: comparing runs with their baselines, and the verdict with its renderings."""

from ppcv.core.gate.comparison import Comparison, compare, compare_runs
from ppcv.core.gate.drift_verdicts import drift_verdict, with_drift
from ppcv.core.gate.inputs import GatedSet, Reference, Rules
from ppcv.core.gate.judging import judge
from ppcv.core.gate.rendering import check_targets, write_verdicts
from ppcv.core.model.verdict import EXIT_CODES, Verdict
from ppcv.core.store.verdicts import save_verdicts, verdicts_of_night

__all__ = [
    "EXIT_CODES",
    "Comparison",
    "GatedSet",
    "Reference",
    "Rules",
    "Verdict",
    "check_targets",
    "compare",
    "compare_runs",
    "drift_verdict",
    "judge",
    "save_verdicts",
    "verdicts_of_night",
    "with_drift",
    "write_verdicts",
]
