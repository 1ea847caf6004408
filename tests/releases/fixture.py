"""Making a release's fixture: `python -m tests.releases.fixture OUT.tar.xz`, at that release.

It holds a working folder with a database and its side folder, and what that release showed of it.
The model is simulated.
"""

import json
import subprocess
import sys
import tarfile
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from typer.main import get_command

from ppcv.cli.main import build_app
from ppcv.core.model.settings import Settings
from tests.conftest import write_questions
from tests.standins import SimulatedModel, StandIn, simulated_questions, smol_tokenizer

CONFIG = """
paraphrases = 2
top_k = 3
max_tokens = 64

[suites.math]
datasets = ["questions.jsonl"]
"""
BASELINES = "self-consistency paraphrase-vote random-token branch-majority"
RUNS = [
    "run questions.jsonl --tag baselines --search full"
    + "".join(f" --baseline {name}" for name in BASELINES.split()),
    "run questions.jsonl --tag pruned --critical-tokens 2 --seed 1 --fork-before-answer",
    "run questions.jsonl --tag plain --method cot --baseline self-consistency --samples 2",
]
OTHERS = [
    "rerun pruned --stage candidates --top-k 4 --tag wider",
    "rerun baselines --stage decide --weight-lambda 0 --tag unweighted",
    "run questions.jsonl --tag tokenless --max-tokens 20 --limit 2",
    "prune tokenless",
    "nightly",
    "nightly",
]
PARTIAL = "run questions.jsonl --tag partial --max-tokens 60"
KILLED = "run more.jsonl --tag killed --concurrency 4"


def stand_in(**options):
    return StandIn(SimulatedModel(smol_tokenizer(), sound=0.4, length=12), **options)


def rows_of(connection, view, columns="*"):
    rows = connection.sql(f"select to_json(row) from (select {columns} from {view}) as row")
    return sorted(text for (text,) in rows.fetchall())


def _start(command, server):
    flags = ["--server", server.url] if command.startswith("run ") else []
    return subprocess.Popen([sys.executable, "-m", "ppcv.cli", *command.split(), *flags])


def _fill(server):
    rows = [row | {"level": n % 3} for n, row in enumerate(simulated_questions(12))]
    write_questions(Path("questions.jsonl"), rows[:6])
    write_questions(Path("more.jsonl"), rows)
    Path("ppcv.toml").write_text(f'server = "{server.url}"' + CONFIG)
    for command in (*RUNS, *OTHERS):
        assert _start(command, server).wait() == 0
    server.fault = lambda body: 422 if "ox 5 " in body["inputs"] else None
    assert _start(PARTIAL, server).wait() == 1
    server.fault = lambda body: "hang" if "ox 12 " in body["inputs"] else None
    killed = _start(KILLED, server)
    while len(list(Path().glob("*.pending/*.batch/verdicts.parquet"))) < 8:
        time.sleep(0.01)
    killed.kill()
    killed.wait()
    Path("ppcv.toml").write_text(CONFIG)


def _block(server):
    """A batch that format 1's release could not land, and then met at every command."""
    seeds = set()

    def refuse_the_second_round(body):
        if seed := body.get("parameters", {}).get("seed"):
            seeds.add(seed)
        return 422 if seed and len(seeds) > 24 else None

    server.fault = refuse_the_second_round
    _start("run questions.jsonl --limit 1 --paraphrases 24 --db blocked.duckdb", server).wait()
    assert any(Path("blocked.duckdb.pending").glob("*.batch"))


def _record():
    with duckdb.connect("ppcv.duckdb", read_only=True) as connection:
        connection.execute("set timezone = 'UTC'")
        listed = connection.sql(
            "select view_name from duckdb_views() where schema_name = 'main' and not internal"
        )
        views = {
            view: {
                "columns": {c: t for c, t, *_ in connection.sql(f"describe {view}").fetchall()},
                "rows": rows_of(connection, view),
            }
            for (view,) in listed.fetchall()
        }
    flags = {
        name: [flag for each in command.params for flag in each.opts if flag.startswith("--")]
        for name, command in get_command(build_app()).commands.items()
    }
    shown = {"views": views, "flags": flags, "settings": list(Settings.model_fields)}
    Path("shown.json").write_text(json.dumps(shown))


def main(out):
    with TemporaryDirectory() as folder, chdir(folder), stand_in() as server:
        _fill(server)
        _block(server)
        _record()
        with tarfile.open(out, "w:xz") as archive:
            archive.add(".")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
