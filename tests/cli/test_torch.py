"""The command leaves an installed torch alone when nothing in the run can use it."""

import json
import subprocess
import sys
import threading

import pytest

from ppcv.core.engines import hub
from ppcv.core.settings import Settings
from tests.standins import SMOL

URL = "http://127.0.0.1:9"
SERVED = {"server": [URL]}
_THEN_CHECK = (
    "import sys, ppcv.cli.main as m; m.build_app()(standalone_mode=False); "
    "assert 'transformers' in sys.modules; assert 'torch' not in sys.modules"
)


def test_a_server_run_imports_no_torch_and_sends_the_same_prompts(ppcv, server):
    pytest.importorskip("torch")
    arguments = ("run", "demo", "--server", server.url, "--top-k", "2", "--json")
    assert ppcv(*arguments).code == 0
    command = [sys.executable, "-c", _THEN_CHECK, *arguments]
    again = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert sum(stage["requests"] for stage in again["stage_costs"]) == 0
    assert sum(stage["cache_hits"] for stage in again["stage_costs"]) > 0


def test_a_run_with_torch_ends_without_its_libraries_complaining(prefect_url, folder):
    pytest.importorskip("torch")
    options = ("--model", SMOL, "--method", "cot", "--max-tokens", "2")
    command = [sys.executable, "-m", "ppcv.cli", "ask", "What is 2 plus 3?", *options]
    assert (
        "leaked" not in subprocess.run(command, check=True, capture_output=True, text=True).stderr
    )


@pytest.mark.parametrize(
    ("other", "is_unused"),
    [
        (SERVED, True),
        (SERVED | {"paraphraser": SERVED}, True),
        ({}, False),
        ({"paraphraser": SERVED}, False),
        (SERVED | {"paraphraser": {"model": "owner/small"}}, False),
        (SERVED | {"extractor": "mine.py:extract"}, False),
    ],
)
def test_one_run_that_may_use_torch_keeps_it_for_all(monkeypatch, other, is_unused):
    monkeypatch.setattr(hub, "_IS_TORCH_UNUSED", threading.Event())
    hub.forgo_unused_torch([Settings(**SERVED), Settings(**other)])
    assert hub._IS_TORCH_UNUSED.is_set() == is_unused
