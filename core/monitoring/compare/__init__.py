"""Two runs side by side, on the questions they share."""

from ppcv.core.monitoring.compare.comparison import Comparison, compare, compare_runs

__all__ = ["Comparison", "compare", "compare_runs"]
