"""Making a release's fixture: `python -m tests.releases.fixture OUT.tar.xz`, at that release.

It holds a working folder with a database and its side folder, and what that release showed of it.
The model is simulated.
"""

import json
import shutil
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
from tests.standins import (
    SMOL,
    ScriptedModel,
    SimulatedModel,
    StandIn,
    simulated_questions,
    smol_tokenizer,
)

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
# Format 3 has these too: the other kinds of answer, a regression with its explanation, and imports.
THIRD_RUNS = [
    "tgi run options.jsonl --tag likely --method likelihood",
    "tgi run words.jsonl --tag words --method cot",
    "tgi run objects.jsonl --tag objects --method cot",
    "tgi run questions.jsonl --tag scored --method cot --scorer mine.py:score",
]
JUDGED = "run words.jsonl --tag judged --method cot --kind judged --config judged.toml"
SCORER = "def score(row, response):\n    return str(row['answer']) in response\n"
PLAIN_SUITE = '[suites.plain]\ndatasets = ["more.jsonl"]\nmethod = "cot"\n'
LOGS = Path(__file__).parents[1] / "imports/lm_eval"
PARTIAL = "run questions.jsonl --tag partial --max-tokens 60"
KILLED = "run more.jsonl --tag killed --concurrency 4"


def stand_in(kind="tgi", **options):
    return StandIn(SimulatedModel(smol_tokenizer(), sound=0.4, length=12), kind, **options)


def plain_model(accuracy):
    return StandIn(SimulatedModel(smol_tokenizer(), accuracy=accuracy, length=12))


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
    _fill_third(server, rows)
    server.fault = lambda body: 422 if "ox 5 " in body["inputs"] else None
    assert _start(PARTIAL, server).wait() == 1


def _fill_third(server, rows):
    words = [row | {"answer": f"box {row['answer']}", "passage": "Count."} for row in rows[:2]]
    write_questions(Path("words.jsonl"), words)
    write_questions(Path("objects.jsonl"), [row | {"answer": '{"a": 1}'} for row in rows[:2]])
    Path("mine.py").write_text(SCORER)
    for command in THIRD_RUNS:
        assert _start(command.removeprefix("tgi "), server).wait() == 0
    grader = ScriptedModel(smol_tokenizer(), lambda _, said: None if said else {"correct": 0.9})
    with StandIn(grader) as other:
        Path("judged.toml").write_text(f'max_tokens = 64\n[grader]\nserver = "{other.url}"\n')
        assert _start(JUDGED, server).wait() == 0
    for accuracy, code in ((1, 0), (0, 3)):
        with plain_model(accuracy) as other:
            Path("plain.toml").write_text(f'server = "{other.url}"\nmax_tokens = 64\n{PLAIN_SUITE}')
            assert _start("nightly --config plain.toml", other).wait() == code
    for model in ("good", "worse"):
        log = next((LOGS / model).glob("samples_sums_*"))
        for each in log.parent.glob(f"*{log.stem.rpartition('_')[2]}*"):
            shutil.copy(each, ".")
        assert _start(f"import {log.name} --score last-number --tag {model}", server).wait() == 0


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
        shutil.rmtree("reports")
        with tarfile.open(out, "w:xz") as archive:
            archive.add(".")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
