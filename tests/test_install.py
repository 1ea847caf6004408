"""The package as a server user gets it: built, and installed away from the checkout."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ("cli", "flows", "tasks", "core", "sql")


def run(*command):
    environment = os.environ | {"PYTHONPATH": ""}
    finished = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert finished.returncode == 0, finished.stderr
    return finished


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
def test_a_wheel_holds_every_file_and_runs_against_a_server_without_torch(server, folder):
    for name in SOURCE:
        shutil.copytree(ROOT / name, f"source/{name}", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, "source")
    files = [f.relative_to("source") for f in Path("source").glob("*/**/*") if f.is_file()]
    run("uv", "build", "--wheel", "--out-dir", "dist", "source")
    run("uv", "venv", "venv")
    run("uv", "pip", "install", "--python", "venv", *Path("dist").glob("*.whl"))
    [packages] = Path("venv").glob("lib/*/site-packages")
    assert [file for file in files if not (packages / "ppcv" / file).exists()] == []
    assert not any((packages / name).exists() for name in ("torch", *SOURCE))

    finished = run("venv/bin/ppcv", "run", "demo", "--server", server.url, "--json")
    assert sum(json.loads(finished.stdout)["outcomes"].values()) == 5
    assert "Traceback" not in finished.stderr
