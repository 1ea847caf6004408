"""Parquet files."""

import io

import polars as pl

from ppcv.core.common.errors import InputError
from ppcv.core.datasets.cells import is_blank
from ppcv.core.datasets.limits import check_rows, check_size
from ppcv.core.datasets.table import Row, Table
from ppcv.core.store.export import widen_floats


def parse_parquet(data: bytes, name: str) -> Table:
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        check_rows(scan.select(pl.len()).collect().item(), name, "rows")
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"{name} is not a readable Parquet file ({str(error).splitlines()[0]}). "
            "Export or copy it again."
        ) from error
    check_size(int(frame.estimated_size()), f"{name}, unpacked,")
    place = f"{name}, row"
    rows = enumerate(widen_floats(frame).iter_rows(named=True), start=1)
    return Table(
        name, [Row(place, n, row) for n, row in rows if not all(map(is_blank, row.values()))]
    )
