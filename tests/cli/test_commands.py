import csv
import io
import json
import re
import subprocess
import sys
from importlib.metadata import version

from ppcv.core.model.settings import load_settings
from tests.conftest import write_questions

LIGHT = ("--paraphrases", 2, "--top-k", 2, "--max-tokens", 64)


def test_a_run_and_the_commands_that_read_it(ppcv, server, folder, monkeypatch):
    write_questions(folder / "q.jsonl", 3)
    printed = ppcv("run", "q.jsonl", "--server", server.url, *LIGHT, "--tag", "first")
    assert printed.code == 0
    for expected in ("box-3", "ppcv against cot:", f"Database: {folder}/ppcv.duckdb"):
        assert expected in printed.out
    summary = json.loads(ppcv("run", "q.jsonl", "--server", server.url, *LIGHT, "--json").out)
    listed = json.loads(ppcv("runs", "--format", "json").out)
    assert [run["tag"] for run in listed] == [None, "first"]
    assert listed[0]["run_id"] == summary["run_id"]
    assert listed[0]["ppcv"] == summary["method_accuracy"][1]["accuracy"]

    query = "select count(*) as answers from final_answers"
    assert json.loads(ppcv("sql", query, "--format", "json").out) == [{"answers": 6}]
    exported = csv.DictReader(io.StringIO(ppcv("export", "final_answers", "--run", "first").out))
    assert [row["question_id"] for row in exported] == ["box-1", "box-2", "box-3"]

    monkeypatch.delenv("PPCV_JUDGE")
    unneeded = {None: {"prefect", "torch"}, "show": {"polars"}}
    for wanted, modules in unneeded.items():
        program = f"import sys, ppcv.cli.main as m; m.build_app({wanted!r})(standalone_mode=False)"
        check = f"{program}; assert not {modules} & set(sys.modules)"
        command = [sys.executable, "-c", check, "show", "first", "box-1"]
        assert subprocess.run(command, check=True, capture_output=True).stderr == b""


def test_the_help_shows_the_usual_flags_first_and_the_rest_by_owner(ppcv):
    usual, *groups = re.split(r"(?m)^(The .*):$", ppcv("run", "--help").out)
    flags = dict(zip(groups[::2], groups[1::2], strict=True))
    assert "--server" in usual
    assert "--top-k" not in usual
    assert "--top-k" in flags["The stage candidates"]
    assert "--encoding" in flags["The questions"]


def test_ask_prints_the_story_and_keeps_text_inert(ppcv, server):
    question = "[bold]What\u202e is 2 plus {question} 3?\x1b"
    outcome = ppcv("ask", question, "--gold", 5, "--server", server.url, *LIGHT)
    assert outcome.code == 0
    assert "[bold]What" in outcome.out
    assert "is 2 plus {question} 3?" in outcome.out
    assert not {"\x1b", "\u202e"} & set(outcome.out)
    for heading in ("Paraphrases", "Plain response", "Final answer: ", "Gold: 5"):
        assert heading in outcome.out


def test_a_query_or_question_that_starts_with_a_dash_is_no_option(ppcv, server):
    assert ppcv("ask", "-5 + 3 = ?", "--server", server.url, *LIGHT).code == 0
    query = "-- What was asked?\nselect question from questions where true = true"
    assert json.loads(ppcv("sql", query, "--format=json").out) == [{"question": "-5 + 3 = ?"}]


def test_confirmed_is_never_printed_without_its_consistency(ppcv, server, folder, monkeypatch):
    monkeypatch.setattr("ppcv.core.report.summary._ANSWERS_SHOWN", 3)
    write_questions(folder / "q.jsonl", 4)
    printed = ppcv("run", "q.jsonl", "--server", server.url, *LIGHT).out
    assert "ppcv against cot:" in " ".join(printed.split())
    printed += "".join(ppcv("show", "latest", f"box-{number}").out for number in (1, 2, 3, 4))
    beside = r"\d of \d +confirmed|\bconfirmed(?:, consistency \d of \d|\s\(mean\sconsistency)"
    assert 3 <= len(re.findall(beside, printed)) == len(re.findall(r"\bconfirmed\b", printed))


def test_without_golds_there_are_answers_and_extra_columns_but_no_accuracy(ppcv, server, folder):
    write_questions(folder / "q.jsonl", [{"question": "What is 2 plus 3?", "level": 4}])
    outcome = ppcv("run", "q.jsonl", "--server", server.url, *LIGHT)
    assert "no gold answers" in outcome.out
    query = """
        select level, is_correct, final_answer is not null as is_answered
        from final_answers inner join questions using (run_id, question_id)
    """
    assert json.loads(ppcv("sql", query, "--format", "json").out) == [
        {"level": 4, "is_correct": None, "is_answered": True}
    ]


def test_data_and_grade(ppcv, folder):
    (folder / "q.csv").write_text("ID;Prompt;Target\na;What is 5 halved?;2,5\n")
    [read] = json.loads(ppcv("data", "q.csv", "--format", "json").out)
    assert (read["id"], read["question"], read["gold"]) == ("a", "What is 5 halved?", "2.5")
    rows = [{"id": "a", "response": r"So \boxed{\frac{5}{2}}.", "gold": "2.5"}]
    write_questions(folder / "r.jsonl", [*rows, {"id": "b", "response": "It is 3.", "gold": "4"}])
    graded = json.loads(ppcv("grade", "r.jsonl", "--format", "json").out)
    assert [(row["id"], row["is_correct"]) for row in graded] == [("a", True), ("b", False)]


def test_flags_beat_variables_which_beat_the_file(folder, monkeypatch):
    (folder / "ppcv.toml").write_text("top_k = 2\nseed = 2\nmax_tokens = 2\n")
    monkeypatch.setenv("PPCV_TOP_K", "3")
    monkeypatch.setenv("PPCV_SEED", "3")
    settings = load_settings(top_k=4)
    assert (settings.top_k, settings.seed, settings.max_tokens) == (4, 3, 2)


def test_the_release_is_printed(ppcv):
    assert ppcv("--version") == (0, f"ppcv {version('ppcv')}\n", "")
