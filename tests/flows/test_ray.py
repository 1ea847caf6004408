"""The flow on a local Ray cluster. Each test starts one, which takes a while."""

import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import psutil
import pytest

from ppcv.core.model.errors import PpcvError
from ppcv.core.store.results import query
from tests.conftest import write_questions
from tests.standins import StandIn

pytestmark = [
    pytest.mark.skipif(find_spec("prefect_ray") is None, reason="needs the extra `ray`"),
    pytest.mark.skipif(os.cpu_count() < 2, reason="two Ray workers need two cores"),
]

SHARD = 16
PATIENCE_SECONDS = 900


@pytest.fixture(autouse=True)
def _no_killing_for_memory(monkeypatch, prefect_url):
    """Ray would kill workers for the memory that other programs use."""
    monkeypatch.setenv("RAY_memory_monitor_refresh_ms", "0")


def ray_processes(title=""):
    found = []
    for child in psutil.Process().children(recursive=True):
        try:
            command = " ".join(child.cmdline())
        except psutil.NoSuchProcess:
            continue
        if re.search(r"^ray::|/ray/", command) and title in command:
            found.append(child)
    return found


def probed_box(body):
    found = re.search(r"[Bb]ox (\d+)", body["inputs"])
    return int(found[1]) if found and body["parameters"].get("decoder_input_details") else None


def test_two_workers_give_one_process_s_answers_though_a_worker_and_a_replica_die(
    run_job, server, folder
):
    questions = write_questions(folder / "more.jsonl", 2 * SHARD)
    held_shards, are_both_held = set(), threading.Event()

    def hold_probes(body):
        if box := probed_box(body):
            held_shards.add((box - 1) // SHARD)
            if len(held_shards) == 2:
                are_both_held.set()
            return "hang"

    def kill_both():
        try:
            assert are_both_held.wait(PATIENCE_SECONDS)
            workers = ray_processes("ray::probe")
            hosts = {
                connection.laddr.ip
                for process in ray_processes()
                for connection in process.net_connections()
                if connection.status == psutil.CONN_LISTEN
            }
            proxies = {each.environ().get("http_proxy") for each in ray_processes("dashboard.py")}
            workers[0].kill()
            return workers, hosts, proxies
        finally:
            replica.stop()

    with StandIn(server.backend, fault=hold_probes) as replica, ThreadPoolExecutor(1) as thread:
        killing = thread.submit(kill_both)
        try:
            spread = run_job(
                questions, server=[server.url, replica.url], concurrency=32, ray="local"
            )
        finally:
            are_both_held.set()
    workers, hosts, proxies = killing.result()
    # As many slots in all, since idle ones widen the search.
    alone = run_job(questions, db="alone.duckdb", concurrency=64)

    assert (spread.status, len(workers)) == ("complete", 2)
    assert set(alone.final_answers["outcome"]) >= {"confirmed", "revised"}
    for view in ("final_answers", "paraphrases", "probes", "branch_answers", "rollout_tokens"):
        assert spread.view(view).drop("run_id").equals(alone.view(view).drop("run_id")), view
    assert hosts and hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    # Ray's API server would ask cloud metadata addresses where it runs.
    assert {proxy.rpartition(":")[0] for proxy in proxies} == {"http://127.0.0.1"}
    assert not psutil.wait_procs(ray_processes(), PATIENCE_SECONDS)[1]
    assert run_job(questions, concurrency=64).stage_costs["requests"].sum() == 0


def test_an_outage_on_a_worker_is_named_and_earlier_stages_are_kept(run_job, server):
    workers = []

    def go_down_at_the_probe(body):
        if probed_box(body):
            workers.extend(ray_processes("ray::probe"))
            server.fault = lambda body: 500
            return 500

    server.fault = go_down_at_the_probe
    with pytest.raises(PpcvError, match="No server has answered"):
        run_job(ray="local", outage_timeout=2, limit=1)
    [(run_id, status)] = query("select run_id, status from runs").rows()
    assert status == "failed"
    assert workers

    server.fault = None
    resumed = run_job(limit=1)
    assert (resumed.run_id, resumed.status) == (run_id, "complete")
    assert not [each for each in server.requests if each.body["parameters"]["do_sample"]]
