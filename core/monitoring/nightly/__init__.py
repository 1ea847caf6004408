"""Suites, and what a night of one leaves behind: a notification, published files."""

from ppcv.core.monitoring.nightly.entries import Entry
from ppcv.core.monitoring.nightly.results import Night
from ppcv.core.monitoring.nightly.suites import Suite, load_suites

__all__ = ["Entry", "Night", "Suite", "load_suites"]
