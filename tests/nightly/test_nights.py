"""Whole nights against a stand-in TGI with a simulated model."""

import importlib
import json
import logging
import re
import shlex
import sys
from unittest.mock import Mock

import duckdb
import httpx
from filelock import FileLock
from prefect.states import Cancelling, Crashed

from ppcv.core.runtime.job import Job
from ppcv.core.store.runs import find_run
from ppcv.core.store.views import public_views
from ppcv.core.suites import load_suites
from ppcv.flows import night_jobs
from tests.conftest import write_questions
from tests.nightly.conftest import SECRET
from tests.standins import SimulatedModel, StandIn, simulated_questions, smol_tokenizer

FLOW_MODULE = importlib.import_module("ppcv.flows.nightly")
COT = 'method = "cot"'


def simulated(**options):
    return SimulatedModel(smol_tokenizer(), length=8, **options)


def write_suite(folder, servers, *lines, questions=3, reports="false"):
    lines = (*lines, f"reports = {reports}") if reports else lines
    write_questions(folder / "q.jsonl", questions)
    models = ", ".join(f'{{ server = "{server.url}" }}' for server in servers)
    suite = ["[suites.s]", 'datasets = ["q.jsonl"]', f"models = [{models}]", "concurrency = 64"]
    (folder / "ppcv.toml").write_text("\n".join([*suite, "paraphrases = 2", "top_k = 2", *lines]))


def night(ppcv, *options):
    code, out, _ = ppcv("nightly", "--json", *options)
    [found] = json.loads(out)["nights"]
    return code, found


def last_flow_run():
    """The newest night's flow run in Prefect, and its artifact."""
    from prefect import get_client
    from prefect.client.schemas import filters, sorting

    with get_client(sync_client=True) as client:
        [artifact] = client.read_artifacts(
            artifact_filter=filters.ArtifactFilter(key={"any_": ["ppcv-night-s"]}),
            sort=sorting.ArtifactSort.CREATED_DESC,
            limit=1,
        )
        return client.read_flow_run(artifact.flow_run_id), artifact.data


def test_the_printed_explain_command_reaches_the_nights_own_server(
    prefect_url, server, folder, ppcv, monkeypatch
):
    server.backend = simulated(sound=1)
    write_questions(folder / "q.jsonl", 12)
    suite = '[suites.s]\ndatasets = ["q.jsonl"]\nreports = false\nexplain = 2'
    (folder / "ppcv.toml").write_text(f'{COT}\nserver = "{server.url}"\n{suite}')
    assert ppcv("nightly").code == 0
    with StandIn(simulated(sound=0.5, accuracy=0.1, weights=1)) as candidate:
        monkeypatch.setenv("PPCV_SERVER", candidate.url)
        [command] = re.findall(r"ppcv (explain .*)", ppcv("nightly").out)
        monkeypatch.delenv("PPCV_SERVER")
        code, out, _ = ppcv(*shlex.split(command))
    assert (code, out.count("the right answer with the baseline") > 2) == (0, True)


def test_a_repeat_passes_and_a_worse_model_is_stopped_and_explained(
    prefect_url, server, folder, database, webhook, ppcv, caplog, monkeypatch
):
    failed = {}
    watched = FLOW_MODULE.gate.with_options(
        on_failure=[lambda task, run, state: failed.update({run.name: state.name})]
    )
    monkeypatch.setattr(FLOW_MODULE, "gate", watched)
    caplog.set_level(logging.DEBUG, "httpx")
    server.backend = simulated(sound=1)
    write_suite(folder, [server], 'parquet = "out"', questions=12)
    assert [ppcv("nightly").code for _ in range(2)] == [0, 0]
    assert last_flow_run()[0].state.is_completed()
    server.backend = simulated(sound=0.5, accuracy=0.1, weights=1)
    code, out, err = ppcv("nightly", "--out", "night.md")
    assert code == 3
    for text in (out, (folder / "night.md").read_text()):
        assert text.index("What differs") < text.index("Broken (") < text.index("Breaking tokens")
        assert re.search(r"\(right answer: \d+\)\n.*, it writes .+ instead of .+\.", text)

    runs = database.query("from runs order by started_at")
    first, _, worse = runs["run_id"]
    assert re.fullmatch(r"s/q@\d{4}-\d\d-\d\d", runs["tag"][0])
    assert (runs["tag"].n_unique(), runs["model_id"].n_unique()) == (3, 2)
    broken = database.query("from final_answers where not is_initial_correct").to_dicts()
    assert len(broken) >= 6
    compared = ppcv("compare", first, worse).out
    for row in broken:
        change = f"was {row['gold']}, now {row['initial_answer']}"
        story = rf"{row['question_id']}: Box .*\n.* {change}.*\n"
        assert re.search(story, out)
        assert re.search(
            story
            + r" +first difference at token \d+.* \(probability 0\.\d+\), and the new run"
            + r".* \(probability 0\.\d+\)",
            compared,
        )
    assert re.match(r"Suite s, night \S+: REGRESSION, and the model changed", out)
    flow_run, artifact = last_flow_run()
    assert (flow_run.state.is_failed(), flow_run.state_name) == (True, "Regression")
    assert (flow_run.name, failed) == (runs["tag"][2].replace("/q", ""), {"gate s": "Regression"})
    assert "Regression, and the model changed" in artifact
    assert len(repr(flow_run.state)) < 500
    assert database.query(
        "select status, gate, drift, broken > 5, baseline_run_id from verdicts order by decided_at"
    ).rows() == [
        ("success", "baseline", None, None, None),
        ("success", "pass", "unchanged", False, first),
        ("regression", "regression", "changed", True, first),
    ]

    # Each night called the model afresh, with the first night's paraphrases.
    costs = database.query("from stage_costs where stage = 'solve'")
    assert costs.select("requests", "cache_hits").unique().rows() == [(12, 0)]
    uses = "select count(*) from paraphrases where variant > 0 group by question_id, variant, text"
    assert database.query(uses).to_series().to_list() == [3] * 24

    assert [body["status"] for body in webhook.bodies] == ["success", "success", "regression"]
    command = webhook.bodies[-1]["entries"][0]["compare_command"]
    assert command in webhook.bodies[-1]["text"]
    assert shlex.split(command)[:4] == ["ppcv", "compare", first, worse]
    assert ppcv(*shlex.split(command)[1:], "--gate").code == 3
    said = [out, err, caplog.text, artifact, flow_run.model_dump_json(), *runs["settings"]]
    assert not any(SECRET in text for text in said)

    assert {view.name for view in (folder / "out").iterdir()} == set(public_views())
    for view in ("final_answers", "path_tokens", "verdicts", "checks"):
        published = database.query(f"from 'out/{view}/*.parquet' order by all")
        assert published.rows() == database.query(f"from {view} order by all").rows()

    # Pruning spares the baseline and the last pass. A run without tokens can be decided again.
    assert "keep: it is a baseline" in ppcv("prune", "--older-than", 0).out
    assert set(database.query("from path_tokens")["run_id"]) == set(runs["run_id"][:2])
    assert ppcv("rerun", "s/q", "--stage", "decide").code == 0
    assert ppcv("rerun", "latest", "--stage", "probe").code == 2


def test_the_baseline_stays_until_it_is_moved(server, folder, database, ppcv):
    server.backend = simulated(sound=1)
    write_suite(folder, [server], COT, questions=7)
    first = night(ppcv)[1]["entries"][0]["run_id"]
    with StandIn(simulated(sound=0)) as other:
        write_suite(folder, [other], COT, questions=7)
        assert [night(ppcv)[0] for _ in range(2)] == [3, 3]
        [listed] = json.loads(ppcv("baseline", "--format", "json").out)
        assert (listed["suite_entry"], listed["run_id"], listed["cot"]) == ("s/q", first, 1)
        assert ppcv("baseline", "latest", "--entry", "typo").code == 2
        assert ppcv("baseline", "s/q").code == 0
        code, moved = night(ppcv)
        assert (code, "accuracy is too low" in moved["entries"][0]["message"]) == (4, True)
    verdicts = database.query("from verdicts order by decided_at")
    assert ppcv("prune", first, "--whole").code == 0
    assert database.query("from verdicts order by decided_at").equals(verdicts)


def test_an_outage_spares_the_other_entries_and_a_retry_resumes(
    server, folder, database, webhook, ppcv
):
    with StandIn(simulated(sound=1)) as healthy:
        write_suite(folder, [server, healthy], COT, questions=7)
        server.fault = lambda body: 500
        code, failed = night(ppcv)
        assert (code, webhook.bodies[-1]["status"]) == (1, "outage")
        assert [entry["status"] for entry in failed["entries"]] == ["outage", "success"]

        # The night is still open, yet a model swapped meanwhile is not taken for done.
        healthy.backend, good = simulated(sound=0), healthy.backend
        code, swapped = night(ppcv)
        assert (code, swapped["night"]) == (3, failed["night"])

        server.fault, healthy.backend = None, good
        code, resumed = night(ppcv)
        assert (code, resumed["night"]) == (0, failed["night"])
    tags = database.query("select tag from runs")["tag"]
    assert (len(tags), tags.n_unique()) == (4, 4)
    assert database.query("select status from verdicts")["status"].to_list() == ["success"] * 2


def test_a_finished_entry_is_kept_only_for_the_same_model(server, folder, database, ppcv):
    write_suite(folder, [server], COT, questions=7)
    server.backend = good = simulated(sound=1)
    night(ppcv)
    config = folder / "ppcv.toml"
    config.write_text(config.read_text().replace('["q.jsonl"]', '["q.jsonl", "gone.csv"]'))

    def call(backend):
        server.backend = backend
        return next(each for each in night(ppcv)[1]["entries"] if each["entry"] == "s/q")

    worse = simulated(sound=0)
    worse._identity = good._identity
    first, kept = call(good), call(good)
    assert (kept["status"], kept["run_id"]) == ("success", first["run_id"])
    assert [call(each)["status"] for each in (worse, good)] == [
        "regression",
        "success",
    ]
    # The canaries took all of these for one model.
    assert database.query("select distinct canaries from store.models").height == 1
    assert database.query("select distinct night from verdicts").height == 2

    # An entry that leaves the suite no longer keeps its night open.
    write_suite(folder, [server], COT, questions=7)
    assert call(good)["status"] == "success"
    assert database.query("select distinct status from verdicts").item() == "success"
    assert database.query("select distinct state from store.nights").item() == "finished"


def test_the_calls_of_a_killed_night_are_kept_only_for_the_same_model(
    server, folder, database, ppcv, monkeypatch
):
    write_suite(folder, [server], COT, questions=7)
    good, worse = simulated(sound=1), simulated(sound=0)
    worse._identity = good._identity

    def killed_and_resumed(first, then):
        server.backend = first
        with monkeypatch.context() as patch:
            patch.setattr(Job, "land", lambda *_: sys.exit(9))
            ppcv("nightly", "--fresh")
        assert not database.query(
            "from store.attempts anti join questions using (run_id)"
        ).is_empty()
        killed = find_run(database, "latest").run_id
        server.backend = then
        [entry] = night(ppcv)[1]["entries"]
        return entry["status"], entry["run_id"] == killed

    assert killed_and_resumed(good, good) == ("success", True)
    assert killed_and_resumed(good, worse) == ("regression", False)


def test_drift_fails_a_night_only_if_the_suite_says_so(server, folder, database, ppcv):
    write_suite(folder, [server], COT, questions=8)
    server.backend = simulated(sound=1)
    night(ppcv)
    server.backend = simulated(sound=1, weights=1)
    assert night(ppcv)[0] == 0
    write_suite(folder, [server], COT, "fail_on_drift = true", questions=8)
    assert night(ppcv)[0] == 3
    assert database.query("select headline from verdicts order by decided_at").rows()[1:] == [
        ("Pass, but the model changed",),
        ("Regression: the model changed",),
    ]


def test_a_server_that_dies_and_a_night_that_is_killed_are_outages(
    server, folder, database, ppcv, monkeypatch
):
    write_suite(folder, [server], COT, "outage_timeout = 0.1", reports=None)
    server.fault = lambda _: 503 if any("Box" in str(r.body) for r in server.requests) else None
    code, died = night(ppcv)
    assert (code, died["status"], died["problems"]) == (1, "outage", [])
    assert "Outage" in (folder / "reports" / "s" / "index.html").read_text()

    server.fault = None
    with monkeypatch.context() as patch:
        patch.setattr(night_jobs, "execute_runs", lambda *_: sys.exit(9))
        ppcv("nightly", "--fresh")
    assert "without a verdict" in (folder / "reports" / "s" / "index.html").read_text()
    night(ppcv, "--fresh")
    stored = database.query("select status, run_id is null from verdicts order by night")
    assert stored.rows() == [("outage", False), ("outage", True), ("success", False)]


def test_an_incomplete_run_is_no_baseline_and_is_resumed(server, folder, database, ppcv):
    server.backend = simulated(sound=1)
    write_suite(folder, [server], COT)
    server.fault = lambda body: 422 if "Box 2 " in str(body) else None
    code, partial = night(ppcv)
    [entry] = partial["entries"]
    assert (code, entry["status"], "Question box-2" in entry["message"]) == (1, "failure", True)
    assert json.loads(ppcv("baseline", "--format", "json").out) == []
    assert "must be complete" in ppcv("baseline", "latest").err

    server.fault = None
    code, resumed = night(ppcv)
    assert (code, resumed["entries"][0]["run_id"]) == (0, entry["run_id"])
    assert database.query("from store.attempts where stage = 'solve'").height == 3


def test_faults_of_any_kind_stay_in_their_entry(server, folder, database, ppcv, monkeypatch):
    from ppcv.core.suites import Entry
    from ppcv.flows import nightly

    def spec(entry, *rest, spec=Entry.spec):
        return spec(entry, *rest) if entry.dataset != "demo" else 1 / 0

    monkeypatch.setattr(Entry, "spec", spec)
    (folder / "taken").write_text("a file where a folder should be")
    write_suite(folder, [server], COT, 'parquet = "taken"', reports='"pages"')
    config = folder / "ppcv.toml"
    config.write_text(config.read_text().replace('["q.jsonl"]', '["gone.csv", "demo", "q.jsonl"]'))
    [found] = nightly()
    buggy, gone, sound = sorted(found.entries, key=lambda entry: entry.entry)
    assert (gone.status, "gone.csv" in gone.message) == ("failure", True)
    assert (buggy.status, buggy.message) == ("failure", "ZeroDivisionError: division by zero")
    assert (found.status, sound.status) == ("failure", "success")
    assert "Cannot publish Parquet" in found.problems[0]
    assert sound.run_id in (folder / "pages" / f"{sound.tag}.html").read_text()


def test_a_prefect_fault_is_an_outage_that_keeps_the_verdict(
    server, folder, database, webhook, ppcv, monkeypatch
):
    def refuse(*_):
        raise httpx.ConnectError("refused")

    monkeypatch.setattr(night_jobs, "execute_runs", refuse)
    monkeypatch.setattr(FLOW_MODULE.night_runs, "attach_night_summary", refuse)
    write_suite(folder, [server])
    code, out, err = ppcv("nightly")
    assert (code, webhook.bodies[0]["status"]) == (1, "outage")
    assert "A call to the Prefect server failed (ConnectError)" in out
    assert "summary was not stored" in err


def test_no_later_fault_hides_a_regression(server, folder, database, webhook, ppcv, monkeypatch):
    def lose_prefect(night):
        raise httpx.ConnectError("refused")

    server.backend = simulated(sound=1)
    write_suite(folder, [server], COT, questions=7)
    night(ppcv)
    server.backend = simulated(sound=0)
    for step in ("drift", "explain_sets"):
        monkeypatch.setattr(getattr(FLOW_MODULE, step), "fn", lambda *_: 1 / 0)
    monkeypatch.setattr(FLOW_MODULE.night_runs, "report_to_prefect", lose_prefect)
    code, found = night(ppcv)
    assert (code, found["status"], webhook.bodies[-1]["status"]) == (3, *["regression"] * 2)
    stored = database.query("select status, drift_message from verdicts order by decided_at")
    assert stored.rows()[1:] == [
        ("regression", "Drift was not checked. ZeroDivisionError: division by zero")
    ]


def test_nights_do_not_overlap(server, folder, database, webhook, ppcv):
    write_suite(folder, [server], "lock_timeout = 0")
    with FileLock(database.pending / "night.lock"):
        code, out, _ = ppcv("nightly")
    assert (code, "nights do not overlap" in out, server.requests) == (1, True, [])
    assert webhook.bodies[0]["status"] == "outage"
    assert database.query("select entry, status from verdicts").rows() == [("s/q", "outage")]


def test_the_page_never_stays_green_after_a_night_without_a_verdict(
    server, folder, database, webhook, ppcv, monkeypatch
):
    monkeypatch.setattr(FLOW_MODULE.outages, "_HURRIED_SECONDS", 0)
    server.backend = simulated(sound=1)
    write_suite(folder, [server], COT, "lock_timeout = 0", reports=None)
    index, [suite] = folder / "reports" / "s" / "index.html", load_suites()
    seen = []
    server.fault = lambda _: seen.append("A night is running" in index.read_text())
    assert ppcv("nightly").code == 0
    assert set(seen) == {True}

    with duckdb.connect(database.path, read_only=True):
        assert ppcv("nightly").code == 1
    assert "is held by" in index.read_text()

    scheduled = Mock(deployment_id="d", id="f", parameters=suite.parameters)
    for state, cause in ((Crashed(message="Code -9."), "Code -9."), (Cancelling(), "cancelled")):
        FLOW_MODULE.outages.report_early_end(None, scheduled, state)
        assert cause in index.read_text()

    write_suite(folder, [server], "max_tokns = 3")
    assert FLOW_MODULE.nightly_flow(**suite.parameters).name == "Failure"
    assert "max_tokns" in index.read_text()
    assert [body["status"] for body in webhook.bodies] == ["success", *["outage"] * 3, "failure"]


def test_a_model_is_checked_once_however_many_sets_it_has(server, folder, database, ppcv):
    def calls_of_a_night(suite, sets):
        rows = simulated_questions(12)
        for start in range(sets):
            write_questions(folder / f"{suite}{start}.jsonl", rows[start::sets])
        names = json.dumps([f"{suite}{start}.jsonl" for start in range(sets)])
        table = [f"[suites.{suite}]", COT, "reports = false", f"datasets = {names}"]
        (folder / "ppcv.toml").write_text("\n".join([f'server = "{server.url}"', *table]))
        server.requests.clear()
        assert ppcv("nightly").code == 0
        return len(server.requests)

    server.backend = simulated(sound=1)
    # The suites after it inherit this baseline, so both of their nights are gated.
    calls_of_a_night("first", 1)
    assert calls_of_a_night("one", 1) == calls_of_a_night("six", 6)
    assert database.query("from verdicts where suite = 'six' and drift = 'unchanged'").height == 6
