"""The command leaves an installed torch alone when nothing in the run can use it."""

import json
import os
import subprocess
import sys

import pytest

from ppcv.core.engines import hub
from ppcv.core.model.settings import Settings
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


def test_an_embedded_run_imports_torch_only_for_a_new_call_and_ends_quietly(prefect_url, folder):
    pytest.importorskip("torch")

    def ask(max_tokens, *start):
        options = ("--model", SMOL, "--method", "cot")
        command = [sys.executable, *start, "ask", "What is 2 plus 3?", *options]
        done = subprocess.run(
            [*command, "--max-tokens", max_tokens], check=True, capture_output=True, text=True
        )
        assert "leaked" not in done.stderr
        return done.stderr

    ask("2", "-m", "ppcv.cli")
    assert "Loading" not in ask("2", "-c", _THEN_CHECK)
    assert f"Loading {SMOL}" in ask("3", "-m", "ppcv.cli")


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
def test_one_run_that_may_use_torch_keeps_it_for_all(other, is_unused, tmp_path, monkeypatch):
    monkeypatch.setattr("ppcv.core.engines.deferred.user_cache_path", lambda name: tmp_path)
    assert any(map(hub._may_use_torch, [Settings(**SERVED), Settings(**other)])) != is_unused


def test_loading_a_tokenizer_from_python_leaves_the_process_as_it_was():
    program = (
        "import logging, os, transformers; from tests.standins import smol_tokenizer; "
        "state = lambda: (dict(os.environ), logging.getLogger('huggingface_hub').level); "
        "transformers.AutoTokenizer; before = state(); smol_tokenizer(); assert state() == before"
    )
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TRANSFORMERS_")}
    subprocess.run([sys.executable, "-c", program], check=True, env=environment)
