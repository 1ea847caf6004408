"""The Python interface: run, rerun, ask, nightly and compare, with results as Polars frames."""

from ppcv.core.execution.prefect_server import turn_analytics_off

turn_analytics_off()

from ppcv.core.common.errors import InputError, PpcvError
from ppcv.core.monitoring.compare import Comparison, compare
from ppcv.core.monitoring.nightly import Night
from ppcv.core.store.results import Run, load_run, query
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
