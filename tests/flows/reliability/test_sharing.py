"""One database among a run, analysts and other runs."""

import json
import os

import duckdb
import pytest

from ppcv.core.store import Database
from ppcv.core.store.results import query
from tests.conftest import write_questions
from tests.flows.reliability.common import answers, command
from tests.flows.reliability.processes import Command, job_calls

pytestmark = pytest.mark.usefixtures("no_recheck")


def test_a_run_is_readable_and_outlasts_an_open_connection(ppcv, server, folder, clean):
    server.fault = lambda body: 429 if job_calls(server.requests).total() >= 5 else None
    with Command(folder / "log", *command(server)) as job:
        job.until(lambda: server.failures)
        during = ppcv("sql", "select status from runs", "--format", "json")
        assert json.loads(during.out) == [{"status": "running"}]

        with Database("ppcv.duckdb").read():
            server.fault = None
            job.until(lambda: "Waiting up to 900 s" in job.output)
        assert job.wait() == 0, job.output
    assert f"(PID {os.getpid()})" in job.output
    assert answers() == clean[:3]


def test_a_connection_that_is_never_closed_loses_nothing(ppcv, server, folder, clean):
    server.fault = lambda body: 429 if job_calls(server.requests).total() >= 5 else None
    with Command(folder / "log", *command(server), PPCV_LOCK_TIMEOUT="2") as job:
        job.until(lambda: server.failures)
        with Database("ppcv.duckdb").write():
            server.fault = None
            assert job.wait() == 1, job.output
    assert f"(PID {os.getpid()}). Close that connection" in job.output
    server.requests.clear()
    assert ppcv(*command(server)).code == 0
    assert not job_calls(server.requests)
    assert answers() == clean[:3]


def test_two_runs_share_a_new_database(server, folder, clean):
    write_questions(folder / "questions.jsonl", 12)
    with (
        Command(folder / "one", *command(server, "--tag", "one")) as one,
        Command(folder / "two", *command(server, "--tag", "two")) as two,
    ):
        assert (one.wait(), two.wait()) == (0, 0), one.output + two.output
    assert answers(run="one") == answers(run="two") == clean[:12]
    assert query("from store.models").height == 1


def test_a_newer_database_is_refused_untouched(ppcv, server, folder):
    database = Database("ppcv.duckdb")
    database.create()
    with duckdb.connect(database.path) as connection:
        connection.execute("insert into store.migrations values ('999_future', '9.0.0', now())")
    before = database.path.read_bytes()
    for arguments in (command(server), ["runs"], ["sql", "select 1"]):
        outcome = ppcv(*arguments)
        assert outcome.code == 2
        assert "newer ppcv (9.0.0" in outcome.err
    assert database.path.read_bytes() == before


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    database = Database(tmp_path_factory.mktemp("empty") / "ppcv.duckdb")
    database.create()
    return database.path


@pytest.mark.parametrize(
    "statement",
    [
        "delete from store.migrations",
        "drop view runs",
        "select 1; delete from store.migrations",
        "copy (select 1) to 'out.csv'",
        "explain analyze copy (select 1) to 'out.csv'",
        "explain (analyze) copy (select 1) to 'out.csv'",
        "with gone as (delete from store.migrations returning *) from gone",
        "with done as (copy (select 1) to 'out.csv') from done",
        "from query('copy (select 1) to ''out.csv''')",
        "from enable_logging(storage = 'file', storage_path = 'logs')",
        "from enable_profiling(format = 'json', save_location = 'out.json')",
        "attach 'other.duckdb'",
        "export database 'out'",
    ],
)
def test_sql_writes_nothing(ppcv, folder, empty, statement):
    before = empty.read_bytes()
    outcome = ppcv("sql", statement, "--db", empty)
    assert (empty.read_bytes() == before, list(folder.iterdir())) == (True, [])
    assert outcome.code == 2


@pytest.mark.parametrize(
    "statement",
    [
        "describe runs",
        "explain analyze from runs;",
        "/* a comment */ with a as (select 'copy' as query) from a union all select 'x'",
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 3) from n",
        "pivot runs on status in ('complete') using count(*)",
        "from runs right join 'notes.csv' using (run_id)",
    ],
)
def test_sql_reads_in_any_way(ppcv, folder, empty, statement):
    (folder / "notes.csv").write_text("run_id,note\na,b\n")
    outcome = ppcv("sql", statement, "--db", empty)
    assert outcome.code == 0, outcome.err
