"""The DuckDB file that is both the record and the cache."""

from ppcv.core.store.database import Database

__all__ = ["Database"]
