"""The `ppcv` command: parses, calls, prints. Commands that only read never import Prefect."""

import atexit
import gc

# Imports make millions of objects that last. The usual setting walks them many times, and again
# at exit, which together take a fifth of the time of a command that only reads.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
