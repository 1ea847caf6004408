"""The `ppcv` command: parses, calls, prints. Commands that only read never import Prefect."""

import gc

# Imports make millions of objects that last, and the usual setting walks them many times.
gc.set_threshold(200_000)
