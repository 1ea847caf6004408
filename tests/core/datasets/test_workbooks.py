import datetime
import json

import polars as pl
import pytest
import xlsxwriter

from ppcv.core.datasets import load_dataset

HEADER = ["question", "answer"]


def test_each_cell_keeps_its_own_type(load):
    cells = [("007", 1e-12), (8, "1/2"), ("NA", 51.0), (2.5, "1e5"), ("x", True), ("y", 6.02e23)]
    rows = [{"id": id_, "question": "q", "answer": gold, "copy": gold} for id_, gold in cells]
    questions = load("a.xlsx", rows).questions
    assert questions["question_id"].to_list() == ["007", "8", "NA", "2.5", "x", "y"]
    golds = ["0.000000000001", "1/2", "51", "1e5", "true", "602" + "0" * 21]
    assert questions["gold"].to_list() == golds
    assert [json.loads(extra)["copy"] for extra in questions["extra"]] == [g for _, g in cells]


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        (datetime.date(2024, 1, 2), "is a date or time"),
        (datetime.time(3, 30), "is a date or time"),
        ("#DIV/0!", "is a spreadsheet error"),
        (123456789012345678, "has more than the 15 digits"),
    ],
)
def test_a_gold_that_excel_changed_is_refused(refusal, cell, words):
    rows = [[], ["", "Title"], ["", *HEADER], ["", "a", 1], [], ["", "b", cell]]
    assert f"sheet 'Quiz', row 6: the gold {words}" in refusal("a.xlsx", {"Quiz": rows})


def test_a_cell_shown_as_a_percentage_is_one(tmp_path):
    cells = [(0.08, 9), (0.07, "0.0%"), (0.125, "0%"), (1, 10), (0.08, "0.00"), (8, '0"%"')]
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        workbook.add_worksheet("Empty")
        sheet = workbook.add_worksheet("R&D")
        sheet.write_row("C3", [*HEADER, "share"])
        for y, (value, shown) in enumerate(cells, start=3):
            sheet.write(y, 2, f"q{y}")
            sheet.write_row(y, 3, [value, value], workbook.add_format({"num_format": shown}))
    questions = load_dataset(tmp_path / "a.xlsx").questions
    assert questions["gold"].to_list() == ["8%", "7%", "12.5%", "100%", "0.08", "8"]
    assert questions["extra"][0] == '{"share": 0.08}'


def test_a_date_is_fine_in_an_extra_column_or_as_text(load):
    row = {"question": "a", "answer": "2024-01-02 00:00:00", "added": datetime.date(2024, 1, 2)}
    questions = load("a.xlsx", [row]).questions
    assert questions.select("gold", "extra").row(0) == (row["answer"], '{"added": "2024-01-02"}')


def test_the_sheet_with_questions_is_found(load):
    sheets = {"Notes": [["Questions"], ["by us"]], "Hidden": [HEADER, ["old", 0]], "Empty": []}
    dataset = load("a.xlsx", {**sheets, "Data": [HEADER, ["a", 1]]})
    assert dataset.questions["question"].to_list() == ["a"]
    assert "read the sheet 'Data', not 'Notes'" in dataset.notes[0]


def test_several_sheets_of_questions_need_a_choice(load, refusal):
    sheets = {"One": [HEADER, ["a", 1]], "Two": [["Question"], ["b"], ["c"]]}
    sheets["Three"] = [HEADER, ["d", 2]]
    assert "'One', 'Three'. Keep one, or pass --sheet" in refusal("a.xlsx", sheets)
    assert load("a.xlsx", sheets, sheet="two").questions["question"].to_list() == ["b", "c"]
    assert "no sheet 'Four'" in refusal("a.xlsx", sheets, sheet="Four")
    assert "not a workbook" in refusal("a.csv", "question\na", sheet="One")


def test_a_stray_value_far_away_is_refused(refusal):
    rows = [HEADER, *[[]] * 9999, [None] * 16383 + ["stray"]]
    assert "as far as column XFD and row 10,001" in refusal("a.xlsx", {"Quiz": rows})


def test_parquet_keeps_types_and_short_floats(load):
    frame = {
        "question": ["a", "b"],
        "answer": pl.Series([0.1, float("nan")], dtype=pl.Float32),
        "added": [datetime.date(2024, 1, 2), None],
    }
    assert load("a.parquet", frame).questions.select("gold", "extra").rows() == [
        ("0.1", '{"added": "2024-01-02"}'),
        (None, '{"added": null}'),
    ]
