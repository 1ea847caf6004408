from ppcv.core.store.results import load_run
from tests.standins import SimulatedModel, smol_tokenizer

LIGHT = ("--paraphrases", 2, "--top-k", 2, "--max-tokens", 32)


def model(weights=0):
    return SimulatedModel(smol_tokenizer(), sound=0.6, length=6, fragile=2, weights=weights)


def command(server, *more):
    return ("run", "questions.jsonl", "--server", server.url, *LIGHT, *more)


def answers(db="ppcv.duckdb", run="latest"):
    columns = ("question_id", "initial_answer", "final_answer", "consistency", "outcome")
    return load_run(run, db=db).final_answers.select(columns).rows()
