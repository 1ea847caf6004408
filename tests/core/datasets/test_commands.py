import json

from tests.conftest import simulated_questions
from tests.core.datasets.writers import save
from tests.standins.smol import SMOL


def test_a_row_at_fault_is_skipped_with_the_flag_that_its_message_gives(ppcv, folder):
    save(folder / "q.csv", "question,answer\na,1\n,2")
    refused = ppcv("data", "q.csv")
    assert refused.code == 2
    assert "--skip-bad-rows" in refused.err
    skipped = ppcv("data", "q.csv", "--skip-bad-rows", "--format", "json")
    assert [row["question"] for row in json.loads(skipped.out)] == ["a"]
    assert "Skipped 1 of 2 rows: q.csv, line 3." in skipped.err


def test_a_prompt_is_shown_with_its_tools(ppcv, folder):
    save(folder / "q.jsonl", [{"question": "Wait.", "tools": [{"name": "pause"}]}])
    shown = ppcv("data", "q.jsonl", "--prompt").out
    assert shown.index("Wait.") < shown.index("[tools]") < shown.index('"pause"')


def test_a_limit_of_nothing_is_refused(ppcv, folder):
    assert "Bad setting 'limit'" in ppcv("data", "demo", "--limit", "0").err


def test_a_run_keeps_levels_as_numbers_and_counts_only_changed_golds(ppcv, server, folder):
    cells = zip(simulated_questions(3), (10, 1, 2), ("007", "8", "9"), strict=True)
    rows = [{**row, "level": level, "code": code} for row, level, code in cells]
    save(folder / "q.csv", rows)
    fixes = [{"id": row["id"], "gold": f"{row['answer']}.0"} for row in rows]
    fixes[0]["gold"] = "12345"
    save(folder / "fixes.csv", fixes)
    flags = ("--server", server.url, "--method", "cot", "--corrections", "fixes.csv")
    assert "1 gold corrected" in ppcv("run", "q.csv", *flags).err
    query = "select level, code from questions order by level"
    assert [[*row.values()] for row in json.loads(ppcv("sql", query, "--format", "json").out)] == [
        [1, "8"],
        [2, "9"],
        [10, "007"],
    ]


def test_data_shows_the_prompt_that_a_run_sends(ppcv, server, folder):
    rows = [row | {"passage": "Count with care."} for row in simulated_questions(2)]
    save(folder / "q.jsonl", rows)
    run = ppcv("run", "q.jsonl", "--server", server.url, "--method", "cot")
    assert run.err.startswith("Kind: math, because 2 of 2 golds are numbers")
    sent = ppcv("sql", "select prompt from calls order by question_id", "--format", "json")
    shown = ppcv("data", "q.jsonl", "--prompt", "--tokenizer", SMOL, "--format", "json")
    prompts = [[row["prompt"] for row in json.loads(each.out)] for each in (sent, shown)]
    assert prompts[0] == prompts[1]
    assert "Count with care.\n\n" + rows[0]["question"] in prompts[0][0]
    assert "[user]\nSolve the problem" in ppcv("data", "q.jsonl", "--prompt").out


def test_ask_takes_a_kind(ppcv, server):
    flags = ("--server", server.url, "--method", "cot", "--kind", "text")
    assert "Kind: text, as given." in ppcv("ask", simulated_questions(1)[0]["question"], *flags).err
    assert "text" in ppcv("sql", "select question_kind from questions").out


def test_a_rerun_takes_a_changed_template_and_stop_strings(ppcv, server, folder):
    save(folder / "q.jsonl", [simulated_questions(1)[0] | {"topic": "boxes"}])
    ppcv("run", "q.jsonl", "--server", server.url, "--method", "cot")
    save(
        folder / "ppcv.toml",
        "stop = ['answer']\n[prompts.math]\ntemplate = 'On {topic}: {question}'",
    )
    assert ppcv("rerun", "latest", "--stage", "solve").code == 0
    query = "select prompt, finish_reason from store.attempts order by attempt_id desc limit 1"
    [newest] = json.loads(ppcv("sql", query, "--format", "json").out)
    assert "On boxes: " in newest["prompt"]
    assert newest["finish_reason"] == "stop"
