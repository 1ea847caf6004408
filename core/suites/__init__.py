"""Suites, and what a night of one leaves behind: a notification, published files."""

from ppcv.core.suites.entries import Entry
from ppcv.core.suites.results import Night
from ppcv.core.suites.suites import Suite, load_suites

__all__ = ["Entry", "Night", "Suite", "load_suites"]
