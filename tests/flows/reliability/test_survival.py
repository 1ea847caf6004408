"""Whatever stops a run, the database opens and the same command resumes it."""

import os
import random
import resource
import signal
import time

import polars as pl
import pytest

from ppcv.core.store.results import query
from tests.conftest import write_questions
from tests.flows.reliability.common import answers, command
from tests.flows.reliability.processes import Command, job_calls

pytestmark = pytest.mark.usefixtures("no_recheck")


def hang_after(server, calls):
    server.fault = lambda body: "hang" if job_calls(server.requests).total() >= calls else None


def assert_resumes(ppcv, server, expected):
    server.fault = None
    resumed = ppcv(*command(server))
    assert resumed.code == 0, resumed.err
    assert answers() == expected
    assert query("select status from runs").rows() == [("complete",)]
    # No call that had reached the disk was made again, and no batch landed twice.
    assert query(
        "from store.attempts qualify count(*) over (partition by cache_key) > 1"
    ).is_empty()


def test_ten_kills_change_no_answer(ppcv, server, folder, clean):
    write_questions(folder / "questions.jsonl", 30)
    draws = random.Random(0)
    for life in range(10):
        server.requests.clear()
        calls = draws.randint(10, 40)
        hang_after(server, calls)
        with Command(folder / "log", *command(server, "--concurrency", 2)) as job:
            # One kill in three comes during the checks, or while the store is being opened.
            wanted = calls if life % 3 else 0
            job.until(lambda n=wanted: server.requests and job_calls(server.requests).total() >= n)
            time.sleep(draws.uniform(0, 0.6))
    assert_resumes(ppcv, server, clean[:30])


def test_finished_calls_reach_the_disk_unprompted_and_outlive_a_kill(ppcv, server, folder, clean):
    def saved():
        files = (folder / "ppcv.duckdb.pending").glob("*.batch/attempts.parquet")
        try:
            waiting = [pl.read_parquet(file.read_bytes())["attempt_id"] for file in files]
        except FileNotFoundError:
            return 0
        return pl.concat([*waiting, query("from store.attempts")["attempt_id"]]).n_unique()

    hang_after(server, 15)
    with Command(folder / "log", *command(server, "--concurrency", 1)) as job:
        job.until(lambda: server.failures)
        job.until(lambda: saved() == 15)
    assert "interrupted" in ppcv("runs").out
    assert_resumes(ppcv, server, clean[:3])
    assert set(job_calls(server.requests).values()) == {1}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_with_every_finished_call_kept(ppcv, server, folder, clean, number):
    hang_after(server, 15)
    with Command(folder / "log", *command(server, "--concurrency", 1)) as job:
        job.until(lambda: server.failures)
        os.killpg(job.pid, number)
        assert job.wait() == 128 + number, job.output
    assert "the same command resumes it" in job.output
    assert "Traceback" not in job.output
    assert query("select status from runs").item() == "interrupted"
    assert_resumes(ppcv, server, clean[:3])
    assert set(job_calls(server.requests).values()) == {1}


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.parametrize("room", [1500, 20_000], ids=["for nothing", "for batches alone"])
def test_a_full_disk_is_explained(ppcv, server, folder, clean, room):
    """A limit on the size of files stands in for the disk."""
    write_questions(folder / "questions.jsonl", 8)
    with Command(folder / "log", *command(server, "--concurrency", 1)) as job:

        def fill_disk(body):
            if job_calls(server.requests).total() == 15:
                resource.prlimit(job.pid, resource.RLIMIT_FSIZE, (room, room))

        server.fault = fill_disk
        assert job.wait() == 1, job.output
    assert "Free some space" in job.output
    assert "Traceback" not in job.output
    assert "complete" not in ppcv("runs").out
    assert_resumes(ppcv, server, clean[:8])
