"""The blank database that a temporary Prefect server starts from."""

import sqlite3
from contextlib import closing

import pytest


@pytest.fixture
def make_database(tmp_path, monkeypatch):
    """Starts with a stand-in for Prefect's migrations, and tells whether they ran."""
    from ppcv.flows.runtime import server_process

    monkeypatch.setattr(server_process, "user_cache_path", lambda name: tmp_path / "cache" / name)

    def make(name):
        database, runs = tmp_path / name, []

        async def migrate():
            runs.append(name)
            with closing(sqlite3.connect(database)) as connection:
                connection.execute("create table alembic_version as select 'head' as version_num")

        monkeypatch.setattr(server_process, "_migrate", migrate)
        server_process._make_blank_database(database)
        with closing(sqlite3.connect(database)) as connection:
            assert connection.execute("select * from alembic_version").fetchall() == [("head",)]
        return bool(runs)

    return make


def test_migrations_run_once_for_each_release_of_prefect(make_database, monkeypatch):
    assert [make_database("first"), make_database("second")] == [True, False]
    monkeypatch.setattr("ppcv.flows.runtime.server_process.version", lambda package: "99")
    assert make_database("third")


@pytest.mark.parametrize("kept_bytes", [0, 50, 4096])
def test_a_damaged_copy_is_replaced(make_database, tmp_path, kept_bytes):
    make_database("first")
    [kept] = (tmp_path / "cache" / "ppcv").iterdir()
    kept.write_bytes(kept.read_bytes()[:kept_bytes])
    assert [make_database("second"), make_database("third")] == [True, False]


def test_a_cache_that_cannot_be_written_is_done_without(make_database, tmp_path):
    (tmp_path / "cache").write_text("a file, where the folder should be")
    assert [make_database("first"), make_database("second")] == [True, True]
