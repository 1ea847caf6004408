"""The Python interface: run, rerun and ask, with results as Polars frames."""

import os

# Set before Prefect is imported, which is when it would first report.
if os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false").lower() in ("false", "0"):
    os.environ.setdefault("DO_NOT_TRACK", "1")

from ppcv.core.errors import InputError, PpcvError
from ppcv.core.results import Run, load_run, query
from ppcv.flows.evaluate import ask, evaluate
from ppcv.flows.rerun import rerun

__all__ = ["InputError", "PpcvError", "Run", "ask", "evaluate", "load_run", "query", "rerun"]
