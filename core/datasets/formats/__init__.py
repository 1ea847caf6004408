"""Each file format, read into a table."""

from ppcv.core.datasets.formats.detect import parse_table, read_bytes, read_table

__all__ = ["parse_table", "read_bytes", "read_table"]
