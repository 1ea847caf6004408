from tests.stored_runs import database

__all__ = ["database"]
