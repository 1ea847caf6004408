"""Suites, and what a night of one leaves behind: verdicts, a notification, published files."""

from ppcv.core.nightly.entries import Entry
from ppcv.core.nightly.results import EntryResult, Night
from ppcv.core.nightly.suites import Suite, load_suites

__all__ = ["Entry", "EntryResult", "Night", "Suite", "load_suites"]
