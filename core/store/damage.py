"""Noticing a file that is cut short or corrupt, before anything is written to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ppcv.core.model.errors import InputError

_HEADER_BYTES = 3 * 4096
_LAST_BLOCK = """
select max(greatest(block_id, list_max(additional_block_ids))) from pragma_storage_info(?)
"""


# The size and time of each file as it was last found whole.
_LAST_CHECKED: dict[Path, tuple[int, int]] = {}


def check_whole(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Raise InputError if the file lacks blocks that its tables use."""
    state = path.stat()
    if _LAST_CHECKED.get(path) == (state.st_size, state.st_mtime_ns):
        return
    [(blocks, size)] = connection.sql(
        "select total_blocks, block_size from pragma_database_size()"
        " where database_name = current_database()"
    ).fetchall()
    present = (state.st_size - _HEADER_BYTES) // size
    # DuckDB itself cuts off free blocks at the end, so it is the tables' blocks that count.
    if present < blocks:
        tables = 'select format(\'"{}"."{}"\', schema_name, table_name) from duckdb_tables()'
        for (table,) in connection.sql(tables).fetchall():
            if (connection.execute(_LAST_BLOCK, [table]).fetchall()[0][0] or -1) >= present:
                raise _damage_error(path, "it is cut short")
    _LAST_CHECKED[path] = state.st_size, state.st_mtime_ns


@contextmanager
def explain_damage(path: Path) -> Iterator[None]:
    """Turn DuckDB's errors for a damaged file into an InputError with the remedy."""
    try:
        yield
    except duckdb.Error as error:
        if f'Could not read enough bytes from file "{path}"' in str(error):
            raise _damage_error(path, "it is cut short") from error
        if "Corrupt database file" in str(error):
            raise _damage_error(path, "a block fails its checksum") from error
        raise


def _damage_error(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is damaged: {cause}, as after an interrupted copy. It was left untouched. "
        "Copy it again or restore a backup, or give --db a new file."
    )
