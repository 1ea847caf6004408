"""The ppcv command in a process of its own, to be signalled or killed.

Each is forked from one that has done the imports, which cost more than a small run does.
"""

import json
import multiprocessing
import os
import sys
import time
from collections import Counter
from contextlib import chdir
from multiprocessing import forkserver
from pathlib import Path

from ppcv.cli.main import main

PATIENCE = 1800
_ROOT = Path(__file__).parents[3]

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, f"{__package__}.preloaded"])


def _main(arguments, environment, log):
    os.setpgid(0, 0)
    os.environ.update(environment)
    with log.open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    sys.argv = ["ppcv", *arguments]
    main()


class Command:
    """Started at once, in a process group of its own, and killed when its block ends."""

    def __init__(self, log, *arguments, **environment):
        self._log = log
        log.write_text("")
        self._process = _FORKS.Process(
            target=_main, args=(list(map(str, arguments)), environment, log)
        )
        # The first start launches the parent of the forks, which is not handed our sys.path.
        with chdir(_ROOT):
            forkserver.ensure_running()
        self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()

    @property
    def output(self):
        return self._log.read_text()

    def kill(self):
        self._process.kill()
        self._process.join()

    def wait(self):
        self._process.join(PATIENCE)
        return self._process.exitcode

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self._process.is_alive() and time.monotonic() < deadline, self.output
            time.sleep(0.01)


def job_calls(served):
    """How often each call about a simulated question was served; checks and canaries aside."""
    bodies = (json.dumps(each.body, sort_keys=True) for each in served)
    return Counter(body for body in bodies if "pencils" in body)
