"""The result of any query as a frame. What Polars or Python would round or refuse stays text."""

import re

import polars as pl
from duckdb import DuckDBPyConnection

from ppcv.core.store.database import Parameters
from ppcv.core.store.views import identifier

_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_NEVER_FITS = re.compile(r"\b(INTERVAL|BIGNUM|BIT|UNION|VARIANT|GEOMETRY|TIME WITH TIME ZONE)\b")
_MAY_NOT_FIT = re.compile(r"\b(U?HUGEINT|DATE|TIME\w*)\b")
_OUT_OF_RANGE = r"\d{39}|infinity|\(BC\)|\d{5}-\d\d-|24:00:00|:\d\d\.\d{7}"


def fetch_exactly(connection: DuckDBPyConnection, sql: str, parameters: Parameters) -> pl.DataFrame:
    """Run a query, with each column that a frame cannot hold exactly cast to text."""
    result = connection.sql(sql, params=parameters)
    kinds = [_QUOTED.sub("", str(kind)) for kind in result.types]
    if any(_NEVER_FITS.search(kind) or _MAY_NOT_FIT.search(kind) for kind in kinds):
        connection.register("unchecked", result)
        connection.execute("create or replace temp table query_result as from unchecked")
        names = map(identifier, connection.table("query_result").columns)
        columns = [_select_expression(connection, *each) for each in zip(names, kinds, strict=True)]
        result = connection.sql(f"select {', '.join(columns)} from query_result")
    frame: pl.DataFrame = result.pl()
    return frame


def _select_expression(connection: DuckDBPyConnection, name: str, kind: str) -> str:
    """The SQL that selects this column: as text if its type or one of its values needs that."""
    misfits = f"select 1 from query_result where regexp_matches({name}::varchar, ?) limit 1"
    is_text = _NEVER_FITS.search(kind) or (
        _MAY_NOT_FIT.search(kind) and connection.execute(misfits, [_OUT_OF_RANGE]).fetchall()
    )
    return f"{name}::varchar as {name}" if is_text else name
