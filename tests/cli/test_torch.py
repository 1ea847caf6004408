"""A run loads no library that it does not use, and leaves a calling program as it was."""

import os
import subprocess
import sys

import pytest

from tests.conftest import write_questions
from tests.standins import SMOL, SimulatedModel, StandIn, smol_tokenizer

_THEN_LIST = (
    "import sys, ppcv.cli.main as m; m.build_app()(standalone_mode=False); print(*sys.modules)"
)
_HEAVY = {
    *("torch", "transformers", "tokenizers", "huggingface_hub", "onnx", "onnxruntime"),
    *("openai", "aiohttp", "vl_convert"),
}


def test_a_plain_chat_run_imports_no_model_library_and_no_other_client(prefect_url, folder):
    write_questions(folder / "questions.jsonl", 1)
    with StandIn(SimulatedModel(smol_tokenizer()), "chat") as server:
        arguments = ("run", "questions.jsonl", "--server", server.url, "--method", "cot")
        command = [sys.executable, "-c", _THEN_LIST, *arguments]
        loaded = set(subprocess.check_output(command, text=True).split())
    assert "httpx2" in loaded
    assert sorted(loaded & _HEAVY) == []


def test_an_embedded_run_ends_quietly(prefect_url, folder):
    pytest.importorskip("torch")
    options = ("--model", SMOL, "--method", "cot", "--max-tokens", "2")
    command = [sys.executable, "-m", "ppcv.cli", "ask", "What is 2 plus 3?", *options]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert f"Loading {SMOL}" in said
    assert "leaked" not in said


def test_doctor_prints_no_library_advice_where_torch_is_missing(folder):
    program = "import sys; sys.modules['torch'] = None; from ppcv.cli.main import main; main()"
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TRANSFORMERS_")}
    with StandIn(SimulatedModel(smol_tokenizer())) as server:
        command = [sys.executable, "-c", program, "doctor", "--server", server.url]
        done = subprocess.run(command, check=True, capture_output=True, text=True, env=environment)
    assert "PyTorch" not in done.stderr


def test_loading_a_tokenizer_from_python_leaves_the_process_as_it_was():
    program = (
        "import logging, os, transformers; from tests.standins import smol_tokenizer; "
        "state = lambda: (dict(os.environ), logging.getLogger('huggingface_hub').level); "
        "transformers.AutoTokenizer; before = state(); smol_tokenizer(); assert state() == before"
    )
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TRANSFORMERS_")}
    subprocess.run([sys.executable, "-c", program], check=True, env=environment)
