"""The commands of the README, the tutorial and the guides, read from the pages and run in order.

Stand-in servers take the place of the models. A command must exit 0, or as its comment says
("# exits 3"). A block that follows "Save this as `NAME`:" is written to that file.
"""

import csv
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.standins import SMOL, ReplyingModel, StandIn, smol_tokenizer

ROOT = Path(__file__).parents[1]
TUTORIAL = ROOT / "examples/tutorial"
BLOCK = re.compile(r"(?ms)(?:Save this as `([^`]+)`:\n\n)?^```(\w+)\n(.*?)^```")
# The tests already run in an installed ppcv.
SET_UP = ("uv sync", "source .venv", "uv run --all-extras pytest")
# These call no model, so they must print what the page shows.
MODEL_FREE = ("ppcv data", "ppcv compare prod")


def quiz_model(*, is_good):
    """A stand-in that knows the tutorial's answers, or else only those to its additions."""
    sets = [csv.DictReader(file.read_text().splitlines()) for file in TUTORIAL.glob("*.csv")]
    rows = [row for each in sets for row in each if is_good or row.get("topic") == "add"]

    def respond(prompt):
        answer = next((row["answer"] for row in rows if row["question"] in prompt), "0")
        return f"The answer is {answer}."

    return ReplyingModel(smol_tokenizer(), respond)


def without_ids(text):
    """The text with run ids masked, and spacing ignored."""
    return " ".join(re.sub(r"\(\w{8}\)", "(RUN)", text).split())


@pytest.fixture
def follow(ppcv, folder, monkeypatch):
    """Do what a page says, starting in a folder that has what the pages need of a clone."""
    for name in ("examples", "tests/imports/lm_eval_groups"):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("*.duckdb*", "reports"))

    def run(line):
        words = shlex.split(line.removeprefix("uv run --extra local "), comments=True)
        if words[0] == "cd":
            return monkeypatch.chdir(words[1])
        if words[0] in ("cp", "mkdir"):
            return subprocess.run(words, check=True)
        with monkeypatch.context() as changes:
            if not line.startswith(MODEL_FREE):
                changes.setenv("PPCV_SERVER", (worse if SMOL in line else good).url)
                changes.setenv("PPCV_TOKENIZER", SMOL)
            while "=" in words[0]:
                changes.setenv(*words.pop(0).split("=", 1))
            assert words[0] == "ppcv", line
            outcome = ppcv(*words[1:])
        stated = re.search(r"# exits (\d)", line)
        assert outcome.code == int(stated[1] if stated else 0), (line, outcome)
        return outcome.err + outcome.out

    def follow(page):
        text = re.sub(r"http://\w+:8080", good.url, (ROOT / page).read_text())
        blocks = BLOCK.findall(text)
        assert blocks
        line = printed = ""
        for name, language, body in blocks:
            if name:
                Path(name).write_text(body)
            elif language == "python":
                exec(body, {})
            elif language == "toml":
                assert body == Path("ppcv.toml").read_text()
            elif language == "sh":
                for line in re.split(r"\n(?=\S)", body.strip()):
                    printed = "" if line.startswith(SET_UP) else run(line)
            elif line.startswith(MODEL_FREE):
                for part in re.split(r"(?m)^ *\.\.\.$", body):
                    assert without_ids(part) in without_ids(printed)

    production = {"model_id": "HuggingFaceTB/SmolLM2-360M-Instruct", "model_sha": None}
    with (
        StandIn(quiz_model(is_good=True), **production) as good,
        StandIn(quiz_model(is_good=False)) as worse,
    ):
        yield follow


def test_the_readme(follow):
    follow("README.md")


def test_the_tutorial_and_the_guides_that_read_its_results(follow):
    follow("docs/tutorial.md")
    follow("docs/guides/results.md")
    follow("docs/guides/bad-night.md")


def test_your_own_set_and_then_a_pull_request(follow, monkeypatch):
    follow("docs/guides/own-set.md")
    Path("repository").mkdir()
    shutil.copy("questions.csv", "repository")
    monkeypatch.chdir("repository")
    follow("docs/guides/pull-request.md")
    assert "candidate" in Path("verdict.md").read_text()


def test_keeping_your_harness(follow):
    follow("docs/guides/harness.md")
