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
from ppcv.core.store import Database
from tests.conftest import write_questions
from tests.standins import SMOL, SimulatedModel, StandIn, simulated_questions, smol_tokenizer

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
# Format 2 has these too. The first word of each is the kind of server that it ran on.
SECOND_RUNS = [
    "tgi run questions.jsonl --tag votes --method weighted-vote --samples 3"
    " --baseline adaptive-consistency --baseline paraphrase-sampling --baseline ppcv-vote",
    "tgi run questions.jsonl --tag authors --preset authors --limit 2",
    "tgi run options.jsonl --tag options --baseline paraphrase-vote",
    "tgi run reworded.jsonl --tag reworded --method paraphrase-vote",
    "vllm run questions.jsonl --tag vllm --limit 2 --baseline weighted-vote --samples 2",
    "sglang run questions.jsonl --tag sglang --limit 2",
    f"llama.cpp run questions.jsonl --tag llama --limit 2 --tokenizer {SMOL}",
    "chat run questions.jsonl --tag chat --limit 2 --method paraphrase-vote"
    " --baseline self-consistency --samples 2",
]
RULE = """
select question_id, min(answer) as answer from branch_answers group by question_id
"""
SECOND_OTHERS = ["rerun baselines --stage decide --rule least.sql --tag ruled", "drift plain"]
PARTIAL = "run questions.jsonl --tag partial --max-tokens 60"
KILLED = "run more.jsonl --tag killed --concurrency 4"


def stand_in(kind="tgi", **options):
    return StandIn(SimulatedModel(smol_tokenizer(), sound=0.4, length=12), kind, **options)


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
    options = [row | {"choices": ["7", row["answer"], "9"], "answer": "B"} for row in rows[:2]]
    write_questions(Path("options.jsonl"), options)
    Path("least.sql").write_text(RULE)
    Path("ppcv.toml").write_text(f'server = "{server.url}"\ngenerated_price = 2' + CONFIG)
    rewording = "paraphrase more.jsonl --limit 8 --out reworded.jsonl"
    for command in (*RUNS, *OTHERS, *SECOND_OTHERS, rewording):
        assert _start(command, server).wait() == 0
    for kind, _, command in (each.partition(" ") for each in SECOND_RUNS):
        with stand_in(kind) as other:
            assert _start(command, other).wait() == 0
    server.fault = lambda body: 422 if "ox 5 " in body["inputs"] else None
    assert _start(PARTIAL, server).wait() == 1


def _kill_a_run(server):
    server.requests.clear()
    server.fault = lambda body: "hang" if "ox 12 " in body["inputs"] else None
    killed = _start(KILLED, server)
    while not any("pencils" in each.body["inputs"] for each in server.requests):
        time.sleep(0.01)
    # While the file is held, finished work stays in the side folder.
    with Database("ppcv.duckdb").read():
        while len(list(Path().glob("*.pending/*.batch/verdicts.parquet"))) < 8:
            time.sleep(0.1)
        killed.kill()
        killed.wait()
    Path("ppcv.toml").write_text(CONFIG)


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
        [(settings,)] = connection.sql("select json_keys(settings) from runs limit 1").fetchall()
    flags = {
        name: [flag for each in command.params for flag in each.opts if flag.startswith("--")]
        for name, command in get_command(build_app()).commands.items()
    }
    shown = {"views": views, "flags": flags, "settings": settings}
    Path("shown.json").write_text(json.dumps(shown))


def main(out):
    with TemporaryDirectory() as folder, chdir(folder), stand_in() as server:
        _fill(server)
        _kill_a_run(server)
        _record()
        with tarfile.open(out, "w:xz") as archive:
            archive.add(".")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
