"""Parquet files."""

import io

import polars as pl

from ppcv.core.datasets.cells import is_blank
from ppcv.core.datasets.export import widen_floats
from ppcv.core.datasets.limits import check_rows, check_size
from ppcv.core.datasets.table import Row, Table


def parse_parquet(data: bytes, table: Table) -> None:
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        check_rows(scan.select(pl.len()).collect().item(), table.name, "rows")
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise table.error(
            f"is not a readable Parquet file ({str(error).splitlines()[0]}). "
            "Export or copy it again."
        ) from error
    check_size(int(frame.estimated_size()), f"{table.name}, unpacked,")
    add_frame(frame, table)


def add_frame(frame: pl.DataFrame, table: Table) -> None:
    """Fill the table with the frame's rows, less the blank ones."""
    table.pads_objects = True
    place = f"{table.name}, row"
    rows = enumerate(widen_floats(frame).iter_rows(named=True), start=1)
    table.rows = [Row(place, n, row) for n, row in rows if not all(map(is_blank, row.values()))]
