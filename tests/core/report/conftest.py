import pytest

from ppcv.core.report.page import write_report
from ppcv.core.store import Database
from tests.browser import CHROMIUM, chromium
from tests.conftest import write_questions
from tests.core.report.reading import read_page
from tests.standins import SimulatedModel, StandIn, smol_tokenizer
from tests.stored_runs import database

__all__ = ["database"]


@pytest.fixture
def store(folder):
    """An empty database in the working folder."""
    empty = Database(folder / "ppcv.duckdb")
    empty.create()
    return empty


@pytest.fixture
def weighted(serverless, folder):
    """A database with one run of two votes, tagged vote."""
    from ppcv.flows import evaluate

    votes = {"method": "weighted-vote", "baseline": ["self-consistency"], "samples": 5}
    with StandIn(SimulatedModel(smol_tokenizer(), sound=0.4, length=12)) as server:
        run = evaluate(
            write_questions(folder / "q.jsonl", 2), server=server.url, tag="vote", **votes
        )
    return Database(run.db)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def report(browser, folder):
    """Opens the report of a run in the working folder's database."""

    def opened(run, **options):
        write_report(Database(folder / "ppcv.duckdb"), run, folder / "report.html")
        return read_page(browser, folder / "report.html", **options)

    return opened
