import csv
import datetime
import io
import json
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppcv.core.datasets.export import to_csv, to_json, write_frame
from ppcv.core.model.errors import InputError, PpcvError

FRAME = pl.DataFrame(
    {
        "text": ['é, "x"\ny', None],
        "number": [-1.5, float("nan")],
        "short": pl.Series([0.1, float("inf")], dtype=pl.Float32),
        "big": pl.Series([10**30, None], dtype=pl.Int128),
        "exact": [Decimal("-1.25"), Decimal("12345678901234567890.12")],
        "at": [datetime.datetime(2024, 1, 2, 3, 4, tzinfo=datetime.UTC), None],
        "took": [datetime.timedelta(seconds=-90), None],
        "list": [[1.0, float("nan")], None],
        "struct": [{"on": datetime.date(2024, 1, 2)}, None],
        "bytes": [b"\xff", None],
        "nothing": [None, None],
    }
)
FIRST = {
    "text": 'é, "x"\ny',
    "number": -1.5,
    "short": 0.1,
    "big": 10**30,
    "exact": -1.25,
    "at": "2024-01-02T03:04:00+00:00",
    "took": -90.0,
    "list": [1.0, None],
    "struct": {"on": "2024-01-02"},
    "bytes": "/w==",
    "nothing": None,
}
OBJECTS = [FIRST, {**dict.fromkeys(FIRST), "exact": "12345678901234567890.12"}]


def cells(frame):
    return list(csv.reader(io.StringIO(to_csv(frame), newline="")))


def test_json_is_valid_for_every_type():
    assert json.loads(to_json(FRAME)) == OBJECTS
    assert to_json(FRAME.clear()) == "[]"


def test_csv_has_numbers_as_numbers_and_nested_values_as_json():
    header, first, _ = cells(FRAME)
    row = dict(zip(header, first, strict=True))
    assert [row[name] for name in ("text", "number", "exact", "took", "list", "struct")] == [
        FIRST["text"],
        "-1.5",
        "-1.25",
        "-90.0",
        "[1.0, null]",
        '{"on": "2024-01-02"}',
    ]
    assert cells(FRAME.clear()) == [FRAME.columns]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t1", " =1", "-7\n=1", "-\\pi"]
)
def test_a_formula_stays_text_in_cells_and_headers(text, dtype):
    assert cells(pl.DataFrame([pl.Series(text, [text], dtype)])) == [[f"'{text}"], [f"'{text}"]]


@pytest.mark.parametrize("text", ["-7", "-0.5", "-.5", "-1e-07", "-1,200", "-5%", "a=b", "", None])
def test_numbers_and_ordinary_text_are_untouched(text):
    assert cells(pl.DataFrame({"a": pl.Series([text], dtype=pl.String)})) == [["a"], [text or ""]]


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.text('=+-@ \t\r\n,"1a', max_size=6))
def test_any_text_survives_csv_and_never_runs(text):
    cell = cells(pl.DataFrame({"a": [text], "b": [1]}))[1][0]
    assert cell.removeprefix("'") == text
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        assert float(cell.replace(",", "")) != 0


def test_the_format_follows_the_suffix_or_the_option(tmp_path):
    for name in ("a.parquet", "a.jsonl", "a.CSV"):
        write_frame(FRAME, tmp_path / name)
    write_frame(FRAME, tmp_path / "b.out", "jsonl")
    assert pl.read_parquet(tmp_path / "a.parquet").equals(FRAME)
    assert (tmp_path / "a.CSV").read_bytes().decode() == to_csv(FRAME)
    for name in ("a.jsonl", "b.out"):
        assert [json.loads(line) for line in (tmp_path / name).read_bytes().splitlines()] == OBJECTS
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize(
    ("name", "words"), [("a.txt", "which format"), ("no/a.csv", "no folder"), ("d.csv", "a folder")]
)
def test_a_wrong_path_is_refused(tmp_path, name, words):
    (tmp_path / "d.csv").mkdir()
    with pytest.raises(InputError, match=words):
        write_frame(FRAME, tmp_path / name)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(_, file):
        file.write(b"half")
        raise OSError("No space left on device")

    path = tmp_path / "a.parquet"
    path.write_text("old")
    monkeypatch.setattr(pl.DataFrame, "write_parquet", fill_the_disk)
    with pytest.raises(PpcvError, match="No space left"):
        write_frame(FRAME, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
