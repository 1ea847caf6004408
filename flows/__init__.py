"""The Python interface: run, rerun, ask, nightly and compare, with results as Polars frames."""

from ppcv.core.gate import Comparison, compare
from ppcv.core.model.environment import environment
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.runtime.prefect_server import no_analytics
from ppcv.core.store.results import Run, load_run, query
from ppcv.core.suites import Night

# Prefect first reports to its makers as it is imported.
with environment(no_analytics()):
    from ppcv.flows.interface import ask, evaluate, rerun
    from ppcv.flows.nightly import nightly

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
