"""`python -m tests.standins`: the simulated model behind a stand-in, until it is stopped."""

import argparse
import os
import threading
from contextlib import suppress
from pathlib import Path

from tests.standins import SimulatedModel, StandIn, smol_tokenizer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=["tgi", "vllm", "sglang"], default="tgi")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--slots", type=int, default=128)
    parser.add_argument("--token-seconds", type=float, default=0)
    parser.add_argument("--fail-rate", type=float, default=0)
    parser.add_argument("--noise", type=float, default=0)
    parser.add_argument("--log", type=Path, default=os.devnull, help="appends each body served")
    parser.add_argument("--sound", type=float, default=0.8)
    parser.add_argument("--accuracy", type=float)
    parser.add_argument("--weights", type=int, default=0)
    parser.add_argument("--length", type=int, nargs="+", default=[40], help="N, or LOW HIGH")
    options = vars(parser.parse_args())
    lengths = options.pop("length")
    traits = {name: options.pop(name) for name in ("sound", "accuracy", "weights")}
    model = SimulatedModel(smol_tokenizer(), length=(lengths[0], lengths[-1]), **traits)
    with StandIn(model, **options) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
