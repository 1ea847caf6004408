"""Two runs side by side, on the questions they share."""

from ppcv.core.monitoring.compare.comparison import DEFAULT_ALPHA, Comparison, compare, compare_runs

__all__ = ["DEFAULT_ALPHA", "Comparison", "compare", "compare_runs"]
