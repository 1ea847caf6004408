"""Suites, and what a night of one leaves behind: verdicts, a notification, published files."""

from ppcv.core.monitoring.nightly.entries import Entry
from ppcv.core.monitoring.nightly.results import EntryResult, Night
from ppcv.core.monitoring.nightly.suites import Suite, load_suites

__all__ = ["Entry", "EntryResult", "Night", "Suite", "load_suites"]
