import json
from pathlib import Path

import pytest

from ppcv.core.gate.baseline_file import BaselineRun, import_baseline_file, write_baseline_file
from ppcv.core.model.errors import InputError
from ppcv.core.store import Database
from ppcv.core.store.results import query
from ppcv.core.store.runs import find_run
from tests.conftest import write_questions
from tests.standins.simulated_questions import simulated_questions

FILE = Path("main.jsonl")
PASSAGE = "The depot keeps pens and pencils in numbered boxes. " * 60
SECRET = "sk-do-not-commit"


def write(*tags, path=FILE):
    database = Database("ppcv.duckdb")
    write_baseline_file(database, [BaselineRun(t, find_run(database, t)) for t in tags], path)
    return path.read_text()


def rows(view, tag, db, columns="* exclude (run_id)"):
    where = "run_id = (select run_id from runs where tag = ?)"
    return query(f"select {columns} from {view} where {where} order by all", [tag], db=db).rows()


@pytest.fixture
def run(ppcv, server):
    def run(tag, *flags, count=6):
        questions = [
            row | {"topic": "ab"[n % 2], "context": PASSAGE, "notes": "Long. " * 400}
            for n, row in enumerate(simulated_questions(count))
        ]
        write_questions(Path("q.jsonl"), questions)
        outcome = ppcv("run", "q.jsonl", "--server", server.url, "--tag", tag, *flags)
        assert outcome.code == 0, outcome.err

    return run


@pytest.mark.parametrize("flags", ["--method ppcv", "--method self-consistency --samples 3"])
def test_another_database_gates_as_the_first_did(ppcv, run, flags):
    run("it", *flags.split(), "--meta", "commit=4f2a1c")
    assert len(write("it")) < 6 * 2000 + len(PASSAGE) + 6000
    assert ppcv("import", FILE, "--db", "other.duckdb", "--tag", "it").code == 0
    for view, columns in (
        ("method_answers", "* exclude (run_id)"),
        ("scores", "* exclude (run_id)"),
        ("method_accuracy", "* exclude (run_id)"),
        ("runs", "model, engine, dataset, grader_version, meta::json->>'commit', started_at"),
        ("questions", "question_id, question, gold, topic, passage"),
    ):
        assert rows(view, "it", "other.duckdb", columns) == rows(view, "it", None, columns), view
    timings = "question_id, generated_tokens, round(latency, 3)"
    solve = "(from calls where stage = 'solve')"
    copied, own = (rows(solve, "it", db, timings) for db in ("other.duckdb", None))
    assert [row[:2] for row in copied] == [row[:2] for row in own]
    assert [row[2] for row in copied] == pytest.approx([row[2] for row in own], abs=2e-3)
    run("new", *flags.split(), "--db", "other.duckdb")
    compared = json.loads(ppcv("compare", "it", "new", "--json", "--db", "other.duckdb").out)
    assert compared["overlap"]["shared"] == 6
    assert {(m["fixed"], m["broken"]) for m in compared["methods"]} == {(0, 0)}
    refused = ppcv("rerun", "it", "--stage", "decide", "--db", "other.duckdb")
    assert (refused.code, "comes from main.jsonl" in refused.err) == (2, True)


def test_the_files_responses_are_scored_by_corrected_golds(ppcv, run):
    run("it")
    write("it")
    ppcv("import", FILE, "--db", "other.duckdb", "--tag", "base")
    questions = [json.loads(line) for line in Path("q.jsonl").read_text().splitlines()]
    write_questions(
        Path("q.jsonl"), [row | {"answer": "0"} for row in questions[:3]] + questions[3:]
    )
    server = json.loads(query("select settings from runs").item())["server"][0]
    ppcv("run", "q.jsonl", "--server", server, "--db", "other.duckdb")
    compared = json.loads(ppcv("compare", "base", "latest", "--json", "--db", "other.duckdb").out)
    assert {(m["questions"], m["broken"]) for m in compared["methods"]} == {(6, 0)}


def test_cached_responses_are_no_fresher_for_being_in_a_file(ppcv, run):
    for tag, flags in (("base", []), ("cached", []), ("fresh", ["--fresh"])):
        run(tag, "--method", "cot", *flags)
    write("base", "cached", "fresh")
    ppcv("import", FILE, "--db", "other.duckdb", "--tag", "it")
    gate = ("--gate", "--db", "other.duckdb")
    codes = [ppcv("compare", "it:base", f"it:{new}", *gate).code for new in ("cached", "fresh")]
    assert codes == [4, 0]


def test_a_set_that_grew_has_two_runs_in_their_order(run):
    for count in (2, 1):
        run(str(count), "--method", "cot", count=count)
    database = Database("ppcv.duckdb")
    write_baseline_file(database, [BaselineRun("it", find_run(database, t)) for t in "21"], FILE)
    imported = import_baseline_file(Database("other.duckdb"), FILE)
    assert [(entry, each.questions) for entry, each in imported] == [("it", 2), ("it", 1)]


def test_asking_again_changes_no_questions_line(run):
    run("it", "--method", "cot")
    first = write("it")
    assert write("it") == first
    run("it", "--method", "cot", "--fresh")
    pairs = zip(first.splitlines(), write("it").splitlines(), strict=True)
    assert [n for n, (old, new) in enumerate(pairs) if old != new] == [1, 8]


def test_a_key_that_an_older_release_stored_is_not_written(run):
    run("it", "--method", "cot", count=1)
    leak = {"extra_body": {"key": SECRET}}
    with Database("ppcv.duckdb").write() as connection:
        connection.execute(
            "update store.runs set settings = json_merge_patch(settings, ?)",
            [json.dumps(leak | {"grader": leak, "paraphraser": leak})],
        )
    assert SECRET not in write("it")


def test_a_failed_write_leaves_the_old_file(run, monkeypatch):
    run("it", "--method", "cot", count=1)
    before, write_text = write("it"), Path.write_text

    def fill_disk(path, text, **options):
        write_text(path, text[:100], **options)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", fill_disk)
    with pytest.raises(InputError, match="No space left"):
        write("it")
    assert (FILE.read_text(), [*Path().glob(".*partial*")]) == (before, [])
    with pytest.raises(InputError, match=r"q\.jsonl is not a baseline file, and would be lost"):
        write("it", path=Path("q.jsonl"))


@pytest.fixture
def lines(folder):
    """The lines of the file that release 0.4 wrote. Every later release must read it."""
    return Path(__file__).with_name("baseline_format_1.jsonl").read_bytes().splitlines(True)


def test_the_first_format_is_read_once_however_it_is_saved(ppcv, lines):
    FILE.write_bytes(b"".join(lines))
    first = json.loads(ppcv("import", FILE, "--json").out)["runs"]
    FILE.write_bytes(b"\xef\xbb\xbf" + b"".join(lines).replace(b"\n", b"\r\n\r\n"))
    assert json.loads(ppcv("import", FILE, "--json").out)["runs"] == first
    right = "select tag, method, correct from method_accuracy join runs using (run_id) order by all"
    assert query(right).rows() == [
        ("main.jsonl:math/boxes", "cot", 2),
        ("main.jsonl:math/boxes", "ppcv", 4),
        ("main.jsonl:math/more", "cot", 2),
        ("main.jsonl:math/more", "self-consistency", 0),
    ]
    assert query("select count(*) from responses where method = 'self-consistency'").item() == 9


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines[:-1], "is cut short: its last entry has no end"),
        (lambda lines: lines[:1], "is cut short"),
        (lambda lines: lines[:7], "does not hold the entries that its first line lists"),
        (lambda lines: [*lines[:3], lines[3][:40]], "line 4 is no JSON object: it is cut short"),
        (lambda lines: lines[:3] + lines[4:], "was edited: .* does not match its checksum"),
        (lambda lines: [x.replace(b":true", b":false") for x in lines], "was edited"),
        (lambda lines: lines + lines[1:], "was edited"),
        (lambda lines: [*lines[:2], b"<<<<<<< HEAD\n", *lines[2:]], "merge conflict at line 3"),
        (lambda lines: [b"<<<<<<< HEAD\n", *lines], "merge conflict at line 1"),
        (lambda lines: [lines[0].replace(b":1,", b":2,"), *lines[1:]], "format 2.*Upgrade ppcv"),
        (lambda lines: [b"".join(lines).decode().encode("utf-16")], "not UTF-8"),
        (lambda lines: [lines[0], b"[" * 5000], "line 2 is no JSON object"),
        (lambda lines: [], "is not a baseline file"),
    ],
)
def test_a_damaged_file_is_refused_and_nothing_is_stored(lines, damage, message):
    FILE.write_bytes(b"".join(damage(lines)))
    with pytest.raises(InputError, match=message):
        import_baseline_file(Database("ppcv.duckdb"), FILE)
    assert not Path("ppcv.duckdb").exists()
