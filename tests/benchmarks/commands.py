"""Measuring a whole command, and the questions and folders that the job's benchmarks share."""

import compileall
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from tests.standins.simulated_questions import simulated_questions

# Response lengths in tokens, like those of worked GSM8K solutions.
LENGTHS = (100, 300)
LAST_RELEASE = "65d82378e633001b4d22a15098c3fce6c1cd87bd"


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def run_module(module, *arguments):
    """CPU time and memory count the command's children, such as its temporary Prefect server."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    with ThreadPoolExecutor(1) as thread:
        has_ended = threading.Event()
        children = thread.submit(_peak_of_children, process.pid, has_ended)
        try:
            _, status, used = os.wait4(process.pid, 0)
        finally:
            has_ended.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    peak = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    peak += children.result() / 1e6
    return Usage(time.perf_counter() - began, used.ru_utime + used.ru_stime, peak)


def _peak_of_children(pid, has_ended):
    peak = 0
    while not has_ended.wait(2):
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(pid).children(recursive=True)
            peak = max(peak, sum(child.memory_info().rss for child in children))
    return peak


def write_questions(folder, count):
    path = folder / f"{count}.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in simulated_questions(count)))
    return path


@contextmanager
def working_folder(kept):
    """The folder to keep, or else a temporary one."""
    if kept:
        kept.mkdir(parents=True, exist_ok=True)
        yield kept
    else:
        with TemporaryDirectory() as folder:
            yield Path(folder)


def last_release(folder):
    """The variables under which `run_module` runs that release's code, taken from git."""
    tree = folder / "release"
    if not tree.exists():
        (tree / "ppcv").mkdir(parents=True)
        archive = ["git", "archive", LAST_RELEASE, "cli", "flows", "tasks", "core", "sql"]
        packed = subprocess.check_output(archive, cwd=Path(__file__).parents[2])
        subprocess.run(["tar", "-x", "-C", tree / "ppcv"], input=packed, check=True)
        compileall.compile_dir(tree, quiet=1)
    return {"PYTHONPATH": str(tree)}


def verdict(is_met):
    return "met" if is_met else "NOT MET"
