import random

import duckdb
import pytest
from filelock import FileLock

from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import DECISIONS, EVIDENCE
from ppcv.core.store.views import public_views
from ppcv.core.suites.baselines import accept
from tests.nightly.stored import add_run

PATH = {"path": ["a", "b"]}


def runs_in(database, source):
    return set(database.query(f"select run_id from {source}")["run_id"])


def test_old_runs_lose_their_tokens_and_keep_their_verdicts(database, ppcv):
    add_run(database, "old", [PATH, {"cot": "wrong"}], days_old=40)
    add_run(database, "recent", [PATH], days_old=20)
    accuracy = database.query("from method_accuracy order by all")
    content = database.path.read_bytes()

    code, out, _ = ppcv("prune", "--older-than", 30, "--dry-run")
    assert (code, "Would drop 2 token rows and 1 cached calls of 1 run." in out) == (0, True)
    assert database.path.read_bytes() == content

    assert "Dropped 2 token rows" in ppcv("prune", "--older-than", 30).out
    assert runs_in(database, "path_tokens") == runs_in(database, "store.attempts") == {"recent"}
    assert runs_in(database, "runs where tokens_dropped_at is not null") == {"old"}
    assert database.query("from method_accuracy order by all").equals(accuracy)
    assert "Dropped 0 token rows" in ppcv("prune", "--older-than", 30).out


def test_a_whole_run_leaves_no_row_but_those_that_a_kept_run_uses(database, ppcv):
    shared, _ = add_run(database, "old", [PATH, PATH])
    add_run(database, "kept", [PATH | {"attempt": shared}])
    assert ppcv("prune", "old", "--whole").code == 0
    assert runs_in(database, "path_tokens") == runs_in(database, "runs") == {"kept"}
    assert database.query("select attempt_id::varchar from store.attempts").rows() == [(shared,)]
    with_runs = database.query(
        "select table_name from duckdb_columns()"
        " where column_name = 'run_id' and schema_name = 'store'"
    )
    assert set(with_runs["table_name"]) == {
        *EVIDENCE,
        *DECISIONS,
        "runs",
        "attempts",
        "gate_baselines",
        "drift_checks",
        "night_verdicts",
        "model_verdicts",
        "flips",
        "drift_tokens",
        "explanations",
        "methods",
    }
    assert all(
        "old" not in runs_in(database, f"store.{table}")
        for table in (*EVIDENCE, *DECISIONS, "methods")
    )
    # The attempt goes with the last run that uses it.
    ppcv("prune", "kept")
    assert database.query("from store.tokens").is_empty()


def test_baselines_pins_and_the_parents_of_kept_runs_stay(database, ppcv):
    for name, parent in (("former", None), ("baseline", None), ("root", None), ("parent", "root")):
        add_run(database, name, [PATH], days_old=9, parent_run_id=parent)
    add_run(database, "child", [PATH], parent_run_id="parent")
    for name in ("former", "baseline"):
        accept(database, {"suite/set": find_run(database, name)}, is_whole_night=False)
    with database.write() as connection:
        connection.execute("insert into store.pins values ('suite/set', 'key', 1, ['text'])")
    out = ppcv("prune", "--older-than", 5, "--whole").out
    assert "keep: it is a baseline" in out
    assert runs_in(database, "path_tokens") == {"baseline", "root", "parent", "child"}
    assert database.query("from store.pins").height == 1


def test_an_unfinished_run_keeps_the_attempts_it_will_resume_from(database, ppcv):
    add_run(database, "old", [PATH], days_old=9)
    add_run(database, "killed", [PATH], status="running")
    with database.write() as connection:
        connection.execute("delete from store.calls where run_id = 'killed'")
    ppcv("prune", "--older-than", 5)
    assert runs_in(database, "store.attempts") == {"killed"}


def test_nothing_is_dropped_while_a_run_is_under_way(database, ppcv):
    add_run(database, "old", [PATH], days_old=9)
    add_run(database, "live", [], status="running")
    with FileLock(database.pending / "live.lock"):
        code, _, err = ppcv("prune", "old")
    assert (code, "Run live is under way" in err) == (1, True)
    assert runs_in(database, "path_tokens") == {"old"}


def test_the_file_shrinks_and_keeps_everything_else(database, ppcv):
    draws = random.Random(0)
    add_run(database, "old", [{"path": [(draws.randbytes(40).hex(), 1.0) for _ in range(60_000)]}])
    add_run(database, "kept", [PATH])
    with database.write() as connection:
        connection.execute("create table notes as select 'mine' as note")
    database.path.chmod(0o640)
    catalogue = "select table_name, column_name, comment from duckdb_columns() order by all"
    before, columns = database.path.stat().st_size, database.query(catalogue)
    assert ppcv("prune", "old", "--whole").code == 0
    assert database.path.stat().st_size < before - 2_000_000
    assert database.path.stat().st_mode & 0o777 == 0o640
    assert database.query(catalogue).equals(columns)
    assert all(runs_in(database, view) <= {"kept"} for view in {*public_views()} - {"checks"})
    assert database.query("from notes").item() == "mine"
    tags = database.query(
        "select tags['storage_version'] from duckdb_databases() where not internal"
    )
    assert tags.item().startswith("v1.2")
    add_run(database, "later", [PATH])
    assert runs_in(database, "path_tokens") == {"kept", "later"}


def test_a_full_disk_leaves_the_original(database, ppcv, monkeypatch):
    def fill_the_disk(connection, draft):
        draft.write_text("half")
        raise duckdb.IOException("No space left on device")

    monkeypatch.setattr("ppcv.core.store.compaction._copy", fill_the_disk)
    add_run(database, "old", [PATH])
    code, _, err = ppcv("prune", "old")
    assert (code, "could not be shrunk: No space left" in err) == (1, True)
    assert runs_in(database, "final_answers") == {"old"}
    assert not list(database.pending.glob("*.duckdb"))


@pytest.mark.parametrize("arguments", [(), ("--whole",), ("old", "typo"), ("--older-than", "-1")])
def test_an_unclear_request_drops_nothing(database, ppcv, arguments):
    add_run(database, "old", [PATH])
    assert ppcv("prune", *arguments).code == 2
    assert runs_in(database, "path_tokens") == {"old"}
