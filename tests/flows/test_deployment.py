"""The flow as a deployment of the user's own, started as Prefect's pages would start it."""

import os
import subprocess
import sys
import time

from ppcv.core.store.results import load_run
from tests.conftest import write_questions

# As docs/deployment.md has it.
SERVE = """
from prefect.types.entrypoint import EntrypointType
from ppcv.flows.evaluate import evaluate_flow

evaluate_flow.serve("mine", entrypoint_type=EntrypointType.MODULE_PATH)
"""


def test_a_deployment_does_what_its_parameters_say(prefect_url, server, folder):
    from prefect import get_client
    from prefect.deployments import run_deployment

    write_questions(folder / "questions.jsonl", 5)
    settings = {"server": server.url, "limit": 3, "top_k": 2, "tag": "deployed"}
    variables = os.environ | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    with subprocess.Popen([sys.executable, "-c", SERVE], env=variables) as serving:
        try:
            with get_client(sync_client=True) as client:
                while "mine" not in [each.name for each in client.read_deployments()]:
                    assert serving.poll() is None
                    time.sleep(0.5)
            parameters = {"dataset": "questions.jsonl", "settings": settings}
            flow_run = run_deployment(
                "ppcv-evaluate/mine", parameters=parameters, timeout=300, poll_interval=0.5
            )
        finally:
            serving.kill()

    assert flow_run.state.is_completed(), flow_run.state.message
    run = load_run("deployed")
    assert (run.run_id, run.status, run.final_answers.height) == (flow_run.name, "complete", 3)
    assert run.view("candidates")["branch"].max() == 1
