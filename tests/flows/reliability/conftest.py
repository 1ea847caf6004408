import pytest

from ppcv.core.engines.servers import faults
from tests.conftest import write_questions
from tests.flows.reliability.common import answers, model
from tests.standins import StandIn


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(faults, "FIRST_PAUSE", 0.002)
    monkeypatch.setattr(faults, "LONGEST_PAUSE", 0.02)


@pytest.fixture(scope="package")
def clean(serverless, tmp_path_factory):
    """The answers of an undisturbed run on 30 questions."""
    from ppcv.flows import evaluate

    folder = tmp_path_factory.mktemp("clean")
    with StandIn(model()) as server:
        file = write_questions(folder / "questions.jsonl", 30)
        light = {"paraphrases": 2, "top_k": 2, "max_tokens": 32}
        run = evaluate(file, server=server.url, db=folder / "clean.duckdb", **light)
    found = answers(run.db)
    assert len(found) == 30
    assert {"confirmed", "revised"} <= {outcome for *_, outcome in found}
    return found


@pytest.fixture
def server(prefect_url, folder):
    """A stand-in TGI, and three questions for it."""
    write_questions(folder / "questions.jsonl", 3)
    with StandIn(model()) as stand_in:
        yield stand_in
