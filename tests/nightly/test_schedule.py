"""`ppcv schedule` as its own process, with the real Prefect server that it starts."""

import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from unittest.mock import AsyncMock

import psutil
from prefect.client.base import PrefectHttpxSyncClient

from tests.conftest import write_questions
from tests.standins import SimulatedModel, StandIn, smol_tokenizer

PATIENCE = 600
SUITE = """
[suites.{name}]
cron = "{cron}"
timezone = "Asia/Tokyo"
datasets = ["q.jsonl"]
models = [{{ server = "{url}" }}]
paraphrases = 2
top_k = 2
"""


def wait_for(find, process, log):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert process.poll() is None, log.read_text()
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.5)
    return found


@contextmanager
def scheduler(folder):
    """Yields the process, a way to wait for something, and a way to post to Prefect."""
    environment = os.environ | {"PREFECT_API_URL": "", "PREFECT_RUNNER_POLL_FREQUENCY": "3"}
    command = [sys.executable, "-m", "ppcv.cli", "schedule", "--port", "0"]
    log = folder / "schedule.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)

    def until(find):
        return wait_for(find, process, log)

    def post(route, **body):
        # Prefect answers 503 while its SQLite file is busy, and its own client retries that.
        with PrefectHttpxSyncClient(timeout=PATIENCE, trust_env=False) as client:
            return client.post(f"{url}/api/{route}", json=body).json()

    try:
        url = until(lambda: re.search(r"Prefect is at (\S+)\n(?s:.*)Serving", log.read_text()))[1]
        yield process, until, post
    finally:
        if process.poll() is None:
            for each in (*psutil.Process(process.pid).children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            process.wait()


def test_a_schedule_fires_and_its_nights_survive_a_restart_and_report_a_cancel(
    folder, database, webhook
):
    write_questions(folder / "q.jsonl", 3)
    reached = threading.Event()

    def hang_in_the_second_question(body):
        if "Box 2 " in str(body):
            reached.set()
            return "hang"
        return None

    with StandIn(SimulatedModel(smol_tokenizer(), length=8)) as server:
        server.fault = hang_in_the_second_question
        # A sixth field gives seconds.
        suites = {"math": "* * * * * */5", "retired": "0 0 29 2 *"}
        (folder / "ppcv.toml").write_text(
            "".join(SUITE.format(name=n, cron=c, url=server.url) for n, c in suites.items())
        )
        with scheduler(folder) as (process, until, post):
            until(reached.is_set)
            assert any(r["auto_scheduled"] and r["start_time"] for r in post("flow_runs/filter"))
            # So that no backlog of this very fast schedule is left for the restart.
            [math] = post("deployments/filter", deployments={"name": {"any_": ["math"]}})
            post(f"deployments/{math['id']}/pause_deployment")
            for run in post("flow_runs/filter"):
                if run["state_type"] == "SCHEDULED":
                    post(f"flow_runs/{run['id']}/set_state", state={"type": "CANCELLED"})
            [cut_off] = database.query("select run_id from runs")["run_id"]
        # Leaving the block killed everything, as a power cut would.

        server.fault = None
        yearly = SUITE.format(name="math", cron="0 0 29 2 *", url=server.url)
        (folder / "ppcv.toml").write_text(yearly)
        with scheduler(folder) as (process, until, post):
            [artifact] = until(
                lambda: [a for a in post("artifacts/filter") if a["key"] == "ppcv-night-math"]
            )
            deployments = {each["name"]: each for each in post("deployments/filter")}
            assert "Crashed" in [run["state_name"] for run in post("flow_runs/filter")]
            before_cancel = database.query("select run_id, status from runs").rows()

            reached.clear()
            server.fault = hang_in_the_second_question
            started = post(f"deployments/{math['id']}/create_flow_run")
            until(reached.is_set)
            post(f"flow_runs/{started['id']}/set_state", state={"type": "CANCELLING"})
            until(lambda: webhook.bodies[1:])
            process.terminate()
            assert process.wait(PATIENCE) == 0

    assert (deployments["math"]["paused"], deployments["retired"]["paused"]) == (False, True)
    [schedule] = deployments["math"]["schedules"]
    assert (schedule["active"], schedule["schedule"]["timezone"]) == (True, "Asia/Tokyo")
    assert before_cancel == [(cut_off, "complete")]
    assert database.query("from final_answers where run_id = ?", [cut_off]).height == 3
    assert cut_off in artifact["data"]
    assert [body["status"] for body in webhook.bodies] == ["success", "outage"]
    assert "The night was cancelled" in (folder / "reports" / "math" / "index.html").read_text()
    assert "Traceback" not in (folder / "schedule.log").read_text()


def test_a_taken_port_is_named(folder, database, ppcv):
    from prefect.settings import PREFECT_API_URL, temporary_settings

    (folder / "ppcv.toml").write_text('[suites.s]\ncron = "0 2 * * *"\ndatasets = ["demo"]')
    with socket.create_server(("127.0.0.1", 0)) as taken, temporary_settings({PREFECT_API_URL: ""}):
        code, _, err = ppcv("schedule", "--port", taken.getsockname()[1])
    assert (code, "Give --port another" in err) == (2, True)


def test_schedulers_that_share_a_prefect_server_keep_their_own_deployments(
    prefect_url, folder, monkeypatch
):
    from prefect import get_client
    from prefect.runner import Runner

    from ppcv.core.suites import load_suites
    from ppcv.flows.schedule import serve_suites

    monkeypatch.setattr(Runner, "start", AsyncMock())
    monkeypatch.setattr("signal.signal", lambda *_: None)
    (folder / "ppcv.toml").write_text('[suites.twin]\ncron = "0 0 29 2 *"\ndatasets = ["demo"]')
    for name in ("a", "b", "a", "b"):
        serve_suites(load_suites(db=f"{name}.duckdb"), port=0)
    with get_client(sync_client=True) as client:
        twins = [each for each in client.read_deployments() if each.name.startswith("twin")]
    found = sorted((each.name == "twin", each.parameters["db"], each.paused) for each in twins)
    assert found == [(False, f"{folder}/b.duckdb", False), (True, f"{folder}/a.duckdb", False)]
