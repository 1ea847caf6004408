"""A method declared in one Python file and one SQL file reaches everything that reads a run."""

import json

import polars as pl

from ppcv.core.store.results import load_run, query
from ppcv.core.store.views import read_sql
from tests.conftest import write_questions
from tests.standins import SimulatedModel, smol_tokenizer
from tests.tasks import shortest

SUITE = """
[suites.s]
datasets = ["q.jsonl"]
models = [{{ server = "{url}" }}]
method = "shortest"
paraphrases = 2
"""


def test_it_is_in_the_accuracy_costs_trend_gate_and_report(server, folder, ppcv):
    write_questions(folder / "q.jsonl", 10)
    (folder / "ppcv.toml").write_text(SUITE.format(url=server.url))
    with shortest.declared():
        server.backend = SimulatedModel(smol_tokenizer(), sound=1, length=6)
        assert ppcv("nightly").code == 0
        first = load_run()
        server.backend = SimulatedModel(smol_tokenizer(), sound=0, length=6, weights=1)
        code, out, _ = ppcv("nightly", "--json")

    spent = dict(
        first.stage_costs.filter(pl.col("requests") > 0)["stage", "generated_tokens"].rows()
    )
    own = first.method_accuracy.filter(method="shortest").row(0, named=True)
    assert set(spent) == {"paraphrase", "solve", "shortest"}
    assert (own["accuracy"], own["generated_tokens"]) == (
        1,
        spent["paraphrase"] + spent["shortest"],
    )

    trend = query(read_sql("queries/nightly_trend.sql")).filter(method="shortest")
    assert trend["accuracy"].to_list() == [1, 0]

    [entry] = json.loads(out)["nights"][0]["entries"]
    assert (code, entry["status"]) == (3, "regression")
    assert entry["message"].startswith("Accuracy (shortest) fell")
    assert {row["method"]: row["broken"] for row in entry["methods"]}["shortest"] == 10

    for subject in ("latest", "s"):
        assert ppcv("report", subject, "--out", "page.html").code == 0
        assert "shortest" in (folder / "page.html").read_text()
