"""The Python interface: run, rerun, ask, nightly and compare, with results as Polars frames."""

import os

# Set before Prefect is imported, which is when it would first report.
if os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false").lower() in ("false", "0"):
    os.environ.setdefault("DO_NOT_TRACK", "1")

from ppcv.core.compare import Comparison, compare
from ppcv.core.errors import InputError, PpcvError
from ppcv.core.nightly import Night
from ppcv.core.results import Run, load_run, query
from ppcv.flows.evaluate import ask, evaluate
from ppcv.flows.nightly import nightly
from ppcv.flows.rerun import rerun

__all__ = [
    "Comparison",
    "InputError",
    "Night",
    "PpcvError",
    "Run",
    "ask",
    "compare",
    "evaluate",
    "load_run",
    "nightly",
    "query",
    "rerun",
]
