from pathlib import Path

from ppcv.flows import evaluate, load_run
from tests.benchmarks.commands import LENGTHS, run_module, write_questions
from tests.benchmarks.direct import SERVER
from tests.standins import SimulatedModel, StandIn, smol_tokenizer


def test_the_model_called_directly_answers_as_it_does_over_http(serverless, tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    questions, database = write_questions(tmp_path, 4), tmp_path / "direct.duckdb"
    run_module("tests.benchmarks.direct", "run", questions, "--server", SERVER, "--db", database)
    with StandIn(SimulatedModel(smol_tokenizer(), sound=0.8, length=LENGTHS)) as server:
        served = evaluate(questions, server=server.url, db=tmp_path / "served.duckdb")

    def decided(run):
        forks = run.view("critical_tokens").select("question_id", "position", "token")
        answers = run.final_answers.select("question_id", "final_answer", "consistency")
        return answers.join(forks, on="question_id").sort("question_id").rows()

    assert len(decided(served)) > 1
    assert decided(load_run(db=database)) == decided(served)
