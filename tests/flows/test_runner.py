"""What happens around the stages: failures that nobody foresaw, and the order of calls."""

import asyncio
import gc
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from dataclasses import replace
from types import SimpleNamespace

import httpx
import pytest

from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.method import COT
from ppcv.core.model.settings import Settings
from ppcv.core.paraphrases.similarity import Embedder
from ppcv.core.runtime.context import Context
from ppcv.core.runtime.job import Job
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.specs import run_spec
from ppcv.core.runtime.threads import SideThreads
from ppcv.core.store import traces
from tests.conftest import write_questions
from tests.standins import simulated_questions


@pytest.fixture
def break_the_probe(monkeypatch):
    """Make the probe's last step raise so many times, after it has added its rows."""
    from ppcv.flows import evaluate  # noqa: F401 (it turns analytics off)
    from ppcv.tasks import probe

    def arrange(times):
        apply_rule, failures = traces.apply_rule, iter(range(times))

        def fail_at_forks(name, *arguments, **variables):
            if name == "forks" and next(failures, None) is not None:
                raise ZeroDivisionError("made on purpose")
            return apply_rule(name, *arguments, **variables)

        monkeypatch.setattr(traces, "apply_rule", fail_at_forks)
        monkeypatch.setattr(probe.task, "retry_delay_seconds", 0)

    return arrange


def test_an_early_stage_s_own_error_is_reported(prefect_url, run_job, break_the_probe):
    break_the_probe(times=3)
    with pytest.raises(PpcvError, match="ZeroDivisionError: made on purpose") as raised:
        run_job(limit=2)
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_a_fault_of_prefects_server_is_explained_and_loses_no_finished_run(
    prefect_url, run_job, monkeypatch
):
    def refuse(*arguments, **options):
        raise httpx.ConnectError("http://user:secret@prefect")

    monkeypatch.setattr("ppcv.flows.runtime.prefect_api.attach_run_summary", refuse)
    assert run_job(limit=1, method="cot").status == "complete"
    monkeypatch.setattr("prefect.client.orchestration.SyncPrefectClient.create_flow_run", refuse)
    with pytest.raises(PpcvError, match=r"Prefect server failed \(ConnectError\)\. Check"):
        run_job(limit=1, method="cot")


def test_a_retried_stage_adds_its_rows_once(prefect_url, run_job, break_the_probe):
    break_the_probe(times=1)
    retried = run_job(limit=2)
    smooth = run_job(limit=2, db="smooth.duckdb")
    assert retried.stage_costs.drop("run_id", "seconds").equals(
        smooth.stage_costs.drop("run_id", "seconds")
    )


def test_an_error_in_vetting_does_not_hang_the_stage_s_retry(prefect_url, run_job, monkeypatch):
    """The error cancels the other questions while they wait for a thread."""
    from ppcv.tasks import paraphrase

    vet, failures = paraphrase.vet, iter([ZeroDivisionError("made on purpose")])

    def fail_once(*arguments):
        if error := next(failures, None):
            time.sleep(1)
            raise error
        return vet(*arguments)

    monkeypatch.setattr("ppcv.core.runtime.session._JUDGING_THREADS", 1)
    monkeypatch.setattr(paraphrase, "vet", fail_once)
    monkeypatch.setattr(paraphrase.task, "retry_delay_seconds", 0)
    assert run_job(limit=4, top_k=2).status == "complete"


def test_prefect_shows_the_progress_and_not_each_task_s_end(prefect_url, run_job, caplog):
    from prefect import get_client

    with caplog.at_level("INFO"):
        run = run_job(method="cot")
    with get_client(sync_client=True) as client:
        [flow_run] = [each for each in client.read_flow_runs() if each.name == run.run_id]
        [bar] = [
            a
            for a in client.read_artifacts()
            if (a.flow_run_id, a.type) == (flow_run.id, "progress")
        ]
    assert (bar.data, bar.description) == (
        100,
        "6/6 questions done",
    )
    logged = [(each.name, each.getMessage()) for each in caplog.records]
    assert any(name == "prefect.flow_runs" and "/6 questions done" in line for name, line in logged)
    assert [line for name, line in logged if name == "prefect.task_runs"] == []


def test_a_prefect_2_server_is_refused_in_a_sentence(prefect_url, run_job, monkeypatch):
    version = "prefect.client.orchestration.SyncPrefectClient.api_version"
    monkeypatch.setattr(version, lambda _: "2.20.3")
    with pytest.raises(PpcvError, match=r"is version 2\.20\.3, and ppcv needs Prefect 3\. Upgrade"):
        run_job()


def test_a_frame_is_evaluated_quietly_inside_a_running_event_loop(server):
    program = f"""
import asyncio, polars as pl
from ppcv.flows import evaluate

async def notebook():
    rows = pl.DataFrame({simulated_questions(2)})
    run = evaluate(rows, server="{server.url}", method="cot", meta={{"step": 7}})
    print(run.status, run.final_answers.height, run.view("runs")["meta"].item())

asyncio.run(notebook())
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=False
    )
    assert (done.stdout, done.stderr) == ('complete 2 {"step": "7"}\n', "")


def test_overlapping_runs_leave_their_caller_s_process_as_it_was(prefect_url, run_job, monkeypatch):
    def state():
        return gc.get_threshold(), sys.getswitchinterval(), dict(os.environ)

    gc.set_threshold(49_000)
    sys.setswitchinterval(0.004)
    before, seen, both_run = state(), [], threading.Barrier(2, timeout=120)
    decided_rows = traces.decided_rows

    def meet(*arguments):
        both_run.wait()
        seen.append(state())
        return decided_rows(*arguments)

    monkeypatch.setattr("ppcv.tasks.decide.decided_rows", meet)
    with ThreadPoolExecutor(2) as threads:
        runs = [threads.submit(copy_context().run, run_job, limit=1, tag=tag) for tag in "ab"]
    assert [run.result().status for run in runs] == ["complete"] * 2
    assert seen == [before, before] == [state()] * 2


def test_importing_the_python_interface_leaves_the_process_as_it_was():
    program = (
        "import gc, os; state = lambda: (dict(os.environ), gc.get_threshold());"
        " import polars; before = state(); import ppcv.flows; assert state() == before, state()"
    )
    variables = {name: value for name, value in os.environ.items() if name != "DO_NOT_TRACK"}
    subprocess.run([sys.executable, "-c", program], env=variables, check=True)


def test_ray_without_its_extra_says_how_to_get_it(prefect_url, run_job, monkeypatch):
    monkeypatch.setitem(sys.modules, "prefect_ray", None)
    with pytest.raises(InputError, match="extra `ray`"):
        run_job(ray="local")


def test_slow_embedding_holds_up_no_reply(run_job, folder, monkeypatch):
    similarities, run, written = Embedder.similarities, SideThreads.run, set()
    questions, all_written = 40, threading.Event()

    def wait_for_every_question(embedder, original, texts):
        assert all_written.wait(60), "replies are waiting behind the embeddings"
        return similarities(embedder, original, texts)

    async def note(threads, work, *arguments, **rank):
        if work.__name__ == "vet":
            written.add(arguments[1])
        if len(written) == questions:
            all_written.set()
        return await run(threads, work, *arguments, **rank)

    monkeypatch.setattr(Embedder, "similarities", wait_for_every_question)
    monkeypatch.setattr(SideThreads, "run", note)
    file = write_questions(folder / "many.jsonl", questions)
    assert run_job(file, paraphrases=1, top_k=2).status == "complete"


def test_the_loop_turns_between_one_questions_prompts_and_the_next(run_job, monkeypatch):
    starts, prompt = [], Context.prompt

    def note(context, trace, variant):
        if context.model.stage.name == "solve" and not context.model.calls:
            starts.append("prompt")
            asyncio.get_running_loop().call_soon(starts.append, "turn")
        return prompt(context, trace, variant)

    monkeypatch.setattr(Context, "prompt", note)
    run_job(method="cot")
    assert starts == ["prompt", "turn"] * 6


@pytest.mark.parametrize(
    ("replicas", "slots", "cores", "workers"),
    [(1, 128, 64, 4), (8, 128, 64, 32), (8, 128, 3, 3), (1, 1, 8, 1), (1, 5, 8, 2)],
)
def test_workers_together_stay_within_each_server_s_slots(
    replicas, slots, cores, workers, folder, serverless
):
    settings = Settings(server=[f"http://127.0.0.1:{n + 1}" for n in range(replicas)], ray="local")
    rows = [{"question": f"What is {n} + 1?", "answer": n + 1} for n in range(2000)]
    spec = replace(run_spec(rows, settings), methods=(COT,))
    spec.database.create()
    model = SimpleNamespace(capacity=replicas * slots, spare_slots=0, identity=None)
    models = SimpleNamespace(solver=model, for_role=lambda *_: model)
    with closing(Session(models)) as session, Job(session, {"run": (spec, {"solver": "m"})}) as job:
        assert job.share_among_workers(cores) == workers
        assert slots - workers < workers * next(job.shards()).plan.settings.concurrency <= slots
