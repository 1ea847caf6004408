"""The suites of ppcv.toml, and a night's results, webhook and Parquet files."""

from ppcv.core.suites.entries import Entry
from ppcv.core.suites.results import Night
from ppcv.core.suites.suites import Suite, load_suites

__all__ = ["Entry", "Night", "Suite", "load_suites"]
