"""Tuning a process that is ppcv's own. The Python interface never does this to its caller's."""

import gc
import os
import sys
from importlib import import_module
from importlib.util import find_spec

from ppcv.core.runtime.prefect_server import no_analytics

_SWITCH_SECONDS = 0.0005


def claim_process(*, is_embedded: bool = False) -> None:
    """Tune garbage collection and threads in our own process, once the flows are imported."""
    os.environ.update(no_analytics())
    # A server's slot stands idle from a reply until the thread of the calls has read it. A full
    # collection would walk every imported library meanwhile.
    gc.freeze()
    # After each use of a socket, that thread waits this long for a stage to give up the GIL.
    sys.setswitchinterval(_SWITCH_SECONDS)
    if is_embedded and find_spec("torch"):
        # Import torch while Prefect's server starts. Do so after gc.freeze(), or torch reports
        # leaks at exit.
        import_module("transformers.modeling_utils")
