import json

from tests.conftest import simulated_questions
from tests.core.datasets.writers import save


def test_a_row_at_fault_is_skipped_with_the_flag_that_its_message_gives(ppcv, folder):
    save(folder / "q.csv", "question,answer\na,1\n,2")
    refused = ppcv("data", "q.csv")
    assert refused.code == 2
    assert "--skip-bad-rows" in refused.err
    skipped = ppcv("data", "q.csv", "--skip-bad-rows", "--format", "json")
    assert [row["question"] for row in json.loads(skipped.out)] == ["a"]
    assert "Skipped 1 of 2 rows: q.csv, line 3." in skipped.err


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
