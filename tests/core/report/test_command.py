import subprocess
import sys

import pytest

from ppcv.core.report import page
from tests.stored_runs import rows_of


def test_the_default_file_is_named_after_the_run(database, ppcv, folder):
    [run] = rows_of(database, "runs", "cot")
    outcome = ppcv("report", "latest")
    assert (outcome.code, outcome.out) == (0, "")
    assert f"ppcv-{run['run_id']}.html" in outcome.err
    assert run["run_id"] in (folder / f"ppcv-{run['run_id']}.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("nope",), "There is no run 'nope'"),
        (("full", "--out", "ppcv.duckdb"), "is the database itself"),
        (("full", "--out", "."), "is not a plain file"),
        (("full", "--out", "missing/report.html"), "there is no folder missing"),
        (("full", "--db", "other.duckdb"), "There is no database at"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(database, ppcv, folder, arguments, message):
    before = database.path.read_bytes()
    outcome = ppcv("report", *arguments)
    assert outcome.code == 2
    assert message in outcome.err
    assert list(folder.iterdir()) == [database.path]
    assert database.path.read_bytes() == before


def test_a_failed_write_leaves_the_old_report(database, ppcv, folder, monkeypatch):
    def fill_the_disk(*_):
        yield "half"
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(page, "packed_traces", fill_the_disk)
    (folder / "report.html").write_text("old")
    outcome = ppcv("report", "cot", "--out", "report.html")
    assert outcome.code == 1
    assert "No space left on device" in outcome.err
    assert {path.name for path in folder.iterdir()} == {"ppcv.duckdb", "report.html"}
    assert (folder / "report.html").read_text() == "old"


def test_a_report_imports_no_prefect_and_without_a_chart_no_chart_library(database):
    script = (
        "import sys; from ppcv.cli.report import report; report('cot');"
        "assert not {'prefect', 'vl_convert'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
