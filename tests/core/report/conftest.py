import pytest

from ppcv.core.store import Database
from tests.stored_runs import database

__all__ = ["database"]


@pytest.fixture
def store(folder):
    """An empty database in the working folder."""
    empty = Database(folder / "ppcv.duckdb")
    empty.create()
    return empty
