"""What the deployment files must agree on with each other and with the product."""

import os
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from ppcv.core.suites import load_suites
from tests.conftest import write_questions

ROOT = Path(__file__).parents[2]
INFRA = ROOT / "infra"
SERVICES = yaml.safe_load((INFRA / "compose.yaml").read_text())["services"]
WORKFLOW = INFRA / "github" / "gate.yml"
RESOURCES = {
    resource["kind"]: resource
    for path in (INFRA / "kubernetes").iterdir()
    for resource in yaml.safe_load_all(path.read_text())
}


def entries_of(name):
    return [e for suite in load_suites(config=INFRA / "suites" / name) for e in suite.entries]


def run_tool(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not on PATH")
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_the_papers_suite_has_its_model_datasets_and_methods(monkeypatch):
    monkeypatch.setenv("PPCV_SERVER", "http://model")
    entries = entries_of("paper.toml")
    assert [entry.source for entry in entries] == ["gsm8k", "svamp", "math500"]
    for settings in (entry.settings for entry in entries):
        assert (settings.model, settings.server) == (
            "meta-llama/Llama-3.1-8B-Instruct",
            ("http://model",),
        )
        assert (settings.method, settings.baseline, settings.samples) == (
            "ppcv",
            ("self-consistency",),
            48,
        )
        assert (settings.limit, settings.top_k, settings.paraphrases) == (None, 10, 4)


def test_the_job_calls_every_replica(monkeypatch):
    job = RESOURCES["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"][0]
    monkeypatch.setenv("PPCV_SERVER", {e["name"]: e["value"] for e in job["env"]}["PPCV_SERVER"])
    replicas = range(RESOURCES["StatefulSet"]["spec"]["replicas"])
    [entry] = entries_of("ppcv.toml")
    assert entry.settings.server == tuple(f"http://tgi-{n}.tgi" for n in replicas)


def test_tgi_is_launched_as_the_suites_need():
    [container] = RESOURCES["StatefulSet"]["spec"]["template"]["spec"]["containers"]
    assert container["image"] == SERVICES["tgi"]["image"]
    for command in (container["args"], SERVICES["tgi"]["command"]):
        # ${NAME:-default} counts as its default.
        flags = {
            w.partition("=")[0]: w.partition("=")[2].split(":-")[-1].rstrip("}") for w in command
        }
        assert "--enable-prefill-logprobs" in flags
        for entry in entries_of("paper.toml") + entries_of("ppcv.toml"):
            assert entry.settings.model in (None, flags["--model-id"])
            assert entry.settings.top_k <= int(flags["--max-top-n-tokens"])
            assert 2 * entry.settings.max_tokens <= int(flags["--max-total-tokens"])


@pytest.mark.parametrize("name", sorted(SERVICES.keys() - {"job"}))
def test_a_lasting_service_is_checked_restarted_and_on_loopback(name):
    service = SERVICES[name]
    assert service["healthcheck"]["test"][0] == "CMD"
    assert service["restart"] == "unless-stopped"
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))


def test_prefect_knows_each_of_its_variables():
    from prefect.settings import Settings
    from prefect.settings.legacy import _get_valid_setting_names

    used = {name for service in SERVICES.values() for name in service["environment"]}
    assert {n for n in used if n.startswith("PREFECT_")} <= _get_valid_setting_names(Settings)


def test_the_image_gets_every_source_folder():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {*project["tool"]["setuptools"]["package-dir"].values(), project["project"]["readme"]}
    assert {f"!{name}" for name in needed} <= set((ROOT / ".dockerignore").read_text().split())


@pytest.mark.parametrize("profile", ["tgi", "vllm"])
def test_compose_starts_one_model_server(profile):
    compose = ("docker-compose", "--file", INFRA / "compose.yaml", "--profile", profile)
    started = run_tool(*compose, "config", "--services").split()
    assert set(started) == {profile, "postgres", "prefect", "scheduler"}


def test_kustomize_mounts_the_suites():
    built = {
        each["kind"]: each for each in yaml.safe_load_all(run_tool("kubectl", "kustomize", INFRA))
    }
    pod = built["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    assert pod["volumes"][1]["configMap"]["name"] == built["ConfigMap"]["metadata"]["name"]
    assert set(built["ConfigMap"]["data"]) == {"ppcv.toml", "paper.toml"}


def test_the_workflow_passes_actionlint():
    assert run_tool("actionlint", WORKFLOW) == ""


def script_of(name):
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["gate"]["steps"]
    [script] = [step["run"] for step in steps if step.get("name") == name]
    return script


def run_step(name, **variables):
    subprocess.run(["bash", "-ec", script_of(name)], env=os.environ | variables, check=True)


@pytest.mark.parametrize(("in_base", "used"), [("base.jsonl", "base"), ("other", "own")])
def test_a_pull_request_cannot_replace_its_baselines(folder, in_base, used):
    run_tool("git", "init")
    for name, text in ((in_base, "base"), ("base.jsonl", "own")):
        Path(name).write_text(text)
        run_tool("git", "add", name)
        run_tool("git", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m", text)
    run_step("Take the base branch's baselines", BASELINE="base.jsonl")
    assert Path("base.jsonl").read_text() == used


def test_a_gate_that_wrote_nothing_says_so_in_a_comment(folder):
    Path("gh").write_text('#!/bin/sh\ncp "$5" posted\n')
    Path("gh").chmod(0o755)
    run_step(
        "Post the verdict",
        PATH=f"{folder}:{os.environ['PATH']}",
        RUNNER_TEMP=str(folder),
        GITHUB_STEP_SUMMARY="summary",
        MAY_COMMENT="true",
    )
    assert "gave no verdict" in Path("posted").read_text() == Path("summary").read_text()


def test_the_workflows_command_gates_a_fresh_runner(ppcv, server, folder, monkeypatch):
    write_questions(folder / "q.jsonl", 8)
    suite = f'server = "{server.url}"\nmethod = "cot"\n[suites.math]\ndatasets = ["q.jsonl"]\n'
    Path("ppcv.toml").write_text(suite)
    assert ppcv("nightly", "--db", "production.duckdb").code == 0
    assert ppcv("baseline", "--out", "baseline.jsonl", "--db", "production.duckdb").code == 0
    variables = {"CI": "true", "BASELINE": "baseline.jsonl", "COMMIT": "4f2a1c", "RUNNER_TEMP": "."}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert ppcv(*shlex.split(os.path.expandvars(script_of("Gate")))[1:]).code == 0
    assert "4f2a1c" in Path("verdict.md").read_text()
    assert Path("reports/math/index.html").exists()
