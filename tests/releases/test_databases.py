"""A database written by a release opens whole, and goes on from where it was."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ppcv.core.store import Database
from ppcv.core.store.results import query
from ppcv.core.store.views import public_views
from tests.releases.fixture import KILLED, PARTIAL, RUNS, rows_of, stand_in

OLDEST_CLIENT = "duckdb==1.2.2"
_READ_EVERY_VIEW = """
import duckdb, json, sys
connection = duckdb.connect("ppcv.duckdb", read_only=True)
counts = {view: len(connection.sql(f"from {view}").fetchall()) for view in sys.argv[1:]}
print(json.dumps([duckdb.__version__, counts]))
"""


def assert_rows_are_kept(shown, but=()):
    with Database("ppcv.duckdb").read() as connection:
        connection.execute("set timezone = 'UTC'")
        kept = {json.loads(row)["run_id"] for row in shown["views"]["runs"]["rows"]} - set(but)
        for view, then in shown["views"].items():
            types = {c: t for c, t, *_ in connection.sql(f"describe {view}").fetchall()}
            assert then["columns"].items() <= types.items(), view
            columns = ", ".join(f'"{column}"' for column in then["columns"])
            old, new = (
                [row for row in map(json.loads, rows) if row["run_id"] in kept]
                for rows in (then["rows"], rows_of(connection, view, columns))
            )
            assert old, view
            assert new == [pytest.approx(row) if view == "stage_costs" else row for row in old]


def test_every_view_has_the_same_rows(shown):
    assert_rows_are_kept(shown)


def test_its_commands_call_no_model_and_its_unfinished_runs_resume(
    shown, ppcv, serverless, monkeypatch
):
    monkeypatch.delenv("PPCV_JUDGE")
    ids = dict(query("select tag, run_id from runs").rows())
    with stand_in() as server:

        def run(command):
            server.requests.clear()
            outcome = ppcv(*command.split(), "--server", server.url, "--json")
            assert outcome.code == 0, outcome
            asked = [each.body["inputs"] for each in server.requests]
            return json.loads(outcome.out), [text for text in asked if "pencils" in text]

        for command in RUNS:
            summary, asked = run(command)
            assert not asked
            tag = command.split()[3]
            then = query("from method_accuracy where run_id = ? order by method", [ids[tag]])
            now = sorted(summary["method_accuracy"], key=lambda row: row["method"])
            assert now == then.drop("run_id").to_dicts()
        summary, asked = run(PARTIAL)
        assert (summary["run_id"], summary["status"]) == (ids["partial"], "complete")
        assert all("ox 5 " in text for text in asked)
        summary, asked = run(KILLED)
        assert (summary["run_id"], summary["status"]) == (ids["killed"], "complete")
        assert sum(summary["outcomes"].values()) == 12
        assert any("ox 12 " in text for text in asked)
        assert len({re.findall(r"ox (\d+)", text)[-1] for text in asked}) <= 4
    assert_rows_are_kept(shown, but=(ids["partial"], ids["killed"]))


def test_deciding_its_runs_again_changes_no_verdict(shown, ppcv, serverless):
    for tag in ("baselines", "partial"):
        ppcv("rerun", tag, "--stage", "decide", "--tag", "again")
        old, new = (
            query(
                "select * exclude (run_id) from method_answers where run_id ="
                " (select max(run_id) from runs where tag = ?) order by all",
                [each],
            ).rows()
            for each in (tag, "again")
        )
        # Format 1 scored plain decoding as unparsed where paraphrasing had failed.
        assert new == [tuple("error" if v == "unparsed" else v for v in row) for row in old]


def test_a_batch_that_blocked_it_is_set_aside(shown, ppcv):
    outcome = ppcv("prune", "--older-than", 1000, "--db", "blocked.duckdb")
    assert outcome.code == 0
    [rejected] = Path("blocked.duckdb.pending").glob("*.rejected")
    assert f"were set aside in {rejected.resolve()}" in outcome.err
    assert not any(Path("blocked.duckdb.pending").glob("*.batch"))
    assert query("select count(*) from store.attempts", db="blocked.duckdb").item() == 24


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.8, 0.999])
def test_a_file_cut_short_is_called_damaged_and_left_alone(shown, ppcv, kept):
    file = Path("ppcv.duckdb")
    os.truncate(file, int(file.stat().st_size * kept))
    before = file.read_bytes()
    for command in ("runs", "report latest", "prune --older-than 0", "export runs"):
        outcome = ppcv(*command.split())
        assert (outcome.code, outcome.out) == (2, "")
        assert "is damaged: it is cut short" in outcome.err
        assert "restore a backup" in outcome.err
    assert file.read_bytes() == before
    assert not Path("ppcv.duckdb.wal").exists()


def test_the_oldest_promised_client_reads_every_view(shown, tmp_path):
    counts = {view: query(f"select count(*) from {view}").item() for view in public_views()}
    client = tmp_path / "client"
    install = ["uv", "pip", "install", "-q", "--python", sys.executable, "--target", client]
    subprocess.run([*install, OLDEST_CLIENT, "pytz"], check=True)
    printed = subprocess.run(
        [sys.executable, "-c", _READ_EVERY_VIEW, *counts],
        env=os.environ | {"PYTHONPATH": str(client)},
        capture_output=True,
        text=True,
    )
    assert printed.returncode == 0, printed.stderr
    assert json.loads(printed.stdout) == [OLDEST_CLIENT.partition("==")[2], counts]
