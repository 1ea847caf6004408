import codecs
import gzip
import json

import pytest

from ppcv.core.datasets import limits
from tests.core.datasets.conftest import PARTS

CLEAN = (
    'id,question,answer,subject\n007,"Zoë has 3, then ""5"". Sum?",7.5,sums\nb,And €?,-1200,né\n'
)
ROWS = [
    ("007", 'Zoë has 3, then "5". Sum?', "7.5", None, None, None, '{"subject": "sums"}'),
    ("b", "And €?", "-1200", None, None, None, '{"subject": "né"}'),
]
RECORDS = [
    {"id": id_, "question": question, "answer": json.loads(gold), **json.loads(extra)}
    for id_, question, gold, *_, extra in ROWS
]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
COLUMNS = {name: [record[name] for record in RECORDS] for name in RECORDS[0]}
SEMICOLONS = (
    'id;question;answer;subject\n007;"Zoë has 3, then ""5"". Sum?";7,50;sums\nb;And €?;-1.200;né\n'
)
TABS = (
    'id\tquestion\tanswer\tsubject\n007\tZoë has 3, then "5". Sum?\t7.5\tsums\nb\tAnd €?\t-1200\tné'
)

SAVED = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "utf16be.csv": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf16-no-bom.csv": CLEAN.encode("utf-16-le"),
    "utf32.csv": CLEAN.encode("utf-32"),
    "crlf.CSV": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "decomposed.csv": CLEAN.replace("ë", "e\u0308").replace("é", "e\u0301"),
    "no-break.csv": CLEAN.replace("has 3", "has\xa03"),
    "semicolons.csv": SEMICOLONS,
    "declared.csv": "sep=;\n" + SEMICOLONS,
    "tabs.tsv": TABS,
    "tabs.csv": TABS,
    "unicode-text.txt": TABS.encode("utf-16"),
    "title.csv": "Questions\nExported,today\n\n" + CLEAN,
    "blank-rows.csv": CLEAN.replace("\nb", "\n\n  \n,,,\nb") + ",,,\n\n",
    "header.csv": CLEAN.replace("id,question,answer,subject", " ID, Question ,ANSWER,Subject "),
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "totals.csv": CLEAN + "Total,,-1192.5,\n",
    "joined.csv": CLEAN.replace("\nb", "\n\ufeffid,question,answer,subject\nb"),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "lines.jsonl": RECORDS,
    "lines.json": "\n".join(LINES),
    "lines.txt": "\n".join(LINES),
    "no-suffix": "\n".join(LINES),
    "powershell.jsonl": "\r\n\r\n".join(LINES).encode("utf-16"),
    "commas.jsonl": "// mine\n" + ",\n".join(LINES) + ",\n",
    "key-case.jsonl": LINES[0] + "\n" + LINES[1].replace('"answer"', '"Answer"'),
    "array.json": RECORDS,
    "array.jsonl": json.dumps(RECORDS),
    "wrapped.json": {"version": 2, "questions": RECORDS},
    "by-id.json": {r["id"]: {key: r[key] for key in r if key != "id"} for r in RECORDS},
    "columns.json": COLUMNS,
    "pandas.json": {name: dict(enumerate(column)) for name, column in COLUMNS.items()},
    "table.parquet": [{**record, "answer": float(record["answer"])} for record in RECORDS],
    "sheet.xlsx": RECORDS,
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, name):
    assert load(name, SAVED[name]).questions[PARTS].rows() == ROWS


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("title.csv", "skipped 2 lines above the header"),
        ("totals.csv", "line 4: skipped a row of totals"),
        ("joined.csv", "line 3: skipped a repeat of the header"),
        ("semicolons.csv", "decimal comma"),
        ("wrapped.json", "under 'questions'"),
    ],
)
def test_what_was_guessed_or_skipped_is_noted(load, name, words):
    (note,) = load(name, SAVED[name]).notes
    assert words in note


BROKEN = [
    ("a.csv", "", "a.csv has no rows"),
    ("a.csv", "Frage,Art\nWas?,text\nWo?,text\n", "no question column among 'Frage', 'Art'"),
    ("a.csv", "question,answer\n", "a.csv has no rows"),
    ("a.json", "[]", "a.json has no rows"),
    ("a.csv", "foo,bar\n1,2\n", "among 'foo', 'bar'. Name a column 'question', or pass --column"),
    ("a.csv", 'question,answer\n"a\nb",1\nc, d,2\n', "line 4: the row has 3 cells"),
    ("a.csv", "question,answer,\na, b,2\n", "line 2: the row has 3 cells"),
    ("a.csv", "question,answer\na,1\nb\n", "line 3: the row has 1 cell and"),
    ("a.csv", 'question,answer\n"a,1\nb,2\n', "line 2: a quoted cell is not closed"),
    ("a.csv", "question,answer,Answer\na,1,2\n", "line 1: two columns are named 'answer'"),
    ("a.csv", "question,answer\na,1\n ,2\n", "line 3: the question is empty"),
    ("a.csv", "question\né\n".encode() + b"\x81\n", "line 3: the text is not valid UTF-8"),
    ("a.jsonl", '{"question": "a"}\n\n{"question": "b"\n{}', "line 3: the record is not valid"),
    ("a.jsonl", '{"question": "a", "answer": 1, "answer": 2}', "the key 'answer' appears twice"),
    ("a.jsonl", '{"question": "a", "answer": 1, "Answer": 2}', "name the same column"),
    ("a.jsonl", r'{"question": "\sqrt{4}"}', "Double each backslash"),
    ("a.jsonl", r'{"question": "a \ud83d"}', "line 1: '\\ud83d' is not a whole character"),
    ("a.jsonl", r'{"question": "a", "x": ["\ud83d"]}', "not a whole character"),
    ("a.jsonl", '{"question": "a", "answer": ' + "9" * 5000 + "}", "too long"),
    ("a.jsonl", '{"question": "a"}\n7\n', "line 2: '7' is not a record"),
    ("a.jsonl", '["a", "1"]\n["b", "2"]\n', "line 2: the row is a list"),
    ("a.jsonl", '{"question": "a"}\n{}\n', "line 2: the question is empty"),
    ("a.jsonl", '{"prompt": [{"content": "a"}]}', "holds several values"),
    ("a.json", '[\n{"question": "a"},\n', "ends before its array does"),
    ("a.json", '[{"question": "a",}]', "Remove the comma"),
    ("a.json", {"train": RECORDS, "test": RECORDS}, "several lists of records, 'train', 'test'"),
    ("a.txt", "Which?\nA) this\nB) that\n", "line 2: this looks like an option"),
    ("a.jsonl.gz", gzip.compress(b"{}"), "is compressed"),
    ("a.pdf", b"%PDF-1.7\xff\x81", "Cannot tell the format"),
    ("a.csv", "<!DOCTYPE html><html>", "is a web page"),
    ("a.parquet", "version https://git-lfs.example/spec/v1", "Git LFS pointer"),
    ("a.parquet", b"PAR1 cut short", "not a readable Parquet file"),
    ("a.xlsx", b"PK\x03\x04 cut short", "not a readable workbook"),
    ("a.xlsx", CLEAN, "not a real .xlsx file"),
    ("a.txt", "x" * 100_001, "line 1: the question has 100,001 characters"),
    ("a.jsonl", '{"question": "a", "x": ' + "[" * 40 + "]" * 40 + "}", "nested more than 32"),
    ("a.json", "[" * 100_000, "nested more than 32"),
]


@pytest.mark.parametrize(("name", "content", "words"), BROKEN, ids=[case[2] for case in BROKEN])
def test_a_broken_file_is_refused_with_its_place_and_cause(refusal, name, content, words):
    message = refusal(name, content)
    assert name in message
    assert words in message


def test_size_limits_count_unpacked_bytes_and_rows(refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 20_000)
    monkeypatch.setattr(limits, "MAX_ROWS", 10)
    large = [{"question": "x" * 30_000}]
    assert "a.csv is over the limit" in refusal("a.csv", large)
    assert "a.xlsx, unpacked, is over the limit" in refusal("a.xlsx", large)
    assert "a.parquet, unpacked, is over the limit" in refusal("a.parquet", large)
    assert "has 11 rows" in refusal("a.parquet", [{"question": "x"}] * 11)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    "text", ["é", "€", "It’s “5”?", "£5 – £3?", "What is ½ × ¼ of 2°?", "Größe?", "+AGE- ~{ab~}"]
)
def test_a_short_file_keeps_its_letters(load, text, encoding):
    dataset = load("a.csv", f"question,answer\n{text},1\n".encode(encoding))
    assert dataset.questions["question"].item() == text
    assert not dataset.notes


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Сколько?", "cp1251"),
        ("りんごは全部で何個ありますか？", "cp932"),
        ("小明有三个苹果，一共有多少个？", "gbk"),
        ("Ile jabłek ma Łukasz w koszyku?", "cp1250"),
        ("כמה תפוחים יש לדני?", "cp1255"),
        ("½ × ¼ ÷ 2°?", "cp1252"),
    ],
)
def test_a_code_page_is_not_guessed_at(refusal, text, encoding):
    message = refusal("a.csv", f"question,answer\n{text},1\n".encode(encoding))
    assert "line 2: the text is not valid UTF-8" in message
    assert "--encoding" in message


def test_the_encoding_can_be_named(load, refusal):
    content = "question\nСколько?\n".encode("cp1251")
    assert load("a.csv", content, encoding="cp1251").questions["question"].item() == "Сколько?"
    assert "no text encoding 'klingon'" in refusal("a.csv", content, encoding="klingon")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", '"Two", she said; how many?\n\n 3. Why? \n'),
        ("a.txt", 'Question\n"""Two"", she said; how many?"\n3. Why?'),
        ("a.csv", 'question\n"""Two"", she said; how many?"\n3. Why?'),
        ("a.tsv", 'question\tanswer\n"Two", she said; how many?\t2\n3. Why?\t1'),
        ("a.json", ['"Two", she said; how many?', "3. Why?"]),
    ],
)
def test_bare_questions_stay_whole(load, name, content):
    questions = load(name, content).questions["question"].to_list()
    assert questions == ['"Two", she said; how many?', "3. Why?"]


def test_a_text_line_that_mentions_a_column_name_is_a_question(load):
    lines = ["Question, or answer: which comes first?", "Problem", "And then?"]
    assert load("a.txt", "\n".join(lines)).questions["question"].to_list() == lines


def test_json_values_keep_their_types_and_late_keys_are_found(load):
    content = '{"question": "a", "id": 12345678901234567890123, "level": 1}\n' * 200
    content += '{"question": "b", "id": "007", "level": "1", "answer": 0.12345678901234567890}\n'
    content += '{"question": "c", "id": 3.0, "level": [1.5, NaN, {"x": true}], "answer": "1/2"}\n'
    questions = load("a.jsonl", content).questions.select("question_id", "gold", "extra")
    assert questions[[0, -2, -1]].rows() == [
        ("12345678901234567890123", None, '{"level": 1}'),
        ("007", "0.1234567890123456789", '{"level": "1"}'),
        ("3", "1/2", '{"level": [1.5, null, {"x": true}]}'),
    ]


def test_unnamed_and_repeated_extra_columns_are_kept(load):
    extra = load("a.csv", ",question,tag,tag\n0,a,x,\n").questions["extra"].item()
    assert json.loads(extra) == {"column_1": 0, "tag": "x", "tag_4": None}
