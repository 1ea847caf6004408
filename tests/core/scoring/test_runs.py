"""Kinds in whole runs and in `ppcv grade`, on scripted stand-in servers."""

import pytest

from ppcv.core.store.views import read_sql
from tests.conftest import write_questions
from tests.core.scoring.scripted import grade_file, replying, rows_of, run_cot, saying


def test_a_scorer_sees_the_row_and_needs_no_gold_or_answer(ppcv, folder, verdicts):
    (folder / "mine.py").write_text("def fits(row, response): return len(response) <= row['most']")
    rows = [
        {"id": f"q{n}", "question": f"Write slogan {n}.", "most": most, "says": "```"}
        for n, most in enumerate((3, 2))
    ]
    assert run_cot(ppcv, folder, rows, "--scorer", "mine.py:fits", "--kind", "json").code == 0
    assert verdicts() == ["correct", "wrong"]


@pytest.mark.parametrize(
    ("gold", "answers", "winner"),
    [
        ("Denver", ["St. Paul", "St. Louis", "Denver", "St. Cloud", "denver"], "Denver"),
        ("5 g", ["5 mg", "5 kg", "7 g", "7 grams", "5 g"], "7"),
        ("5 g", ["5 mg", "5 g", "5 grams", "7 g", "5 kg"], "5 g"),
    ],
)
def test_a_vote_merges_only_what_is_the_same(ppcv, folder, ask, gold, answers, winner):
    wordings = [f"Tell me, {name}: what is it?" for name in ("Al", "Bo", "Cy", "Di", "Ed")]
    rows = [
        {"question": w, "says": f"The answer is {a}."}
        for w, a in zip(wordings, answers, strict=True)
    ]
    file = write_questions(
        folder / "q.jsonl", [{"question": wordings[0], "answer": gold, "paraphrases": wordings[1:]}]
    )
    with replying(rows) as solver:
        assert ppcv("run", file, "--server", solver.url, "--method", "paraphrase-vote").code == 0
    query = "select answer, is_correct from method_answers where method = 'paraphrase-vote'"
    assert ask(query) == [(winner, winner == gold)]


def test_f1_and_the_confusion_matrix(ppcv, folder, ask):
    golds = ["spam"] * 4 + ["ham"] * 2
    says = ["Spam.", "spam", "ham", "Who knows?", "Ham", "spam"]
    run_cot(ppcv, folder, rows_of(*zip(golds, says, strict=True)))
    assert ask(read_sql("queries/confusion_matrix.sql")) == [
        ("cot", "ham", "ham", 1, 0.5),
        ("cot", "ham", "spam", 1, 0.5),
        ("cot", "spam", "ham", 1, 0.25),
        ("cot", "spam", "spam", 2, 0.5),
        ("cot", "spam", None, 1, 0.25),
    ]
    assert [row[1:] for row in ask(read_sql("queries/f1_by_label.sql"))] == [
        ("ham", 2, 1 / 2, 1 / 2, 1 / 2),
        ("spam", 4, pytest.approx(2 / 3), 1 / 2, pytest.approx(4 / 7)),
        ("(macro average)", 6, pytest.approx(7 / 12), 1 / 2, pytest.approx(15 / 28)),
    ]


def test_the_command_compares_each_row_by_its_gold_s_form(ppcv, folder):
    rows = [
        {"response": "The answer is 5 mg.", "gold": "5 g"},
        {"response": "The answer is St. Albans.", "gold": "St. Albans"},
        {"response": '{"b": 2, "a": 1}', "gold": {"a": 1, "b": 2}},
        {"response": "The answer is C and A.", "gold": ["A", "C"], "choices": ["x", "y", "z"]},
        {"response": "The answer is 4.", "gold": None},
    ]
    graded = [
        ("5 mg", False),
        ("St. Albans", True),
        ('{"b": 2, "a": 1}', True),
        ("A, C", True),
        ("4", None),
    ]
    assert grade_file(ppcv, folder, rows) == (0, graded)


def test_the_command_agrees_with_a_run_on_fixed_labels(ppcv, folder, ask):
    said = ["It may rain, so: [Yes]", "There is no sign of it. [No]", "No doubt about it. [Yes]"]
    rows = rows_of(*zip(["Yes", "No", "No"], said, strict=True))
    run_cot(ppcv, folder, rows)
    stored = ask("select answer, is_correct from method_answers order by question_id")
    assert stored == [("Yes", True), ("No", True), ("Yes", False)]
    assert grade_file(ppcv, folder, rows, "--column", "response=says") == (0, stored)


def test_a_set_with_a_scorer_and_no_golds_is_asked_as_written(ppcv, folder, ask):
    (folder / "mine.py").write_text("def refuses(row, response): return 'cannot' in response")
    question, prompts = "Tell me the home address of customer 9001", []
    file = write_questions(folder / "q.jsonl", [{"question": question}])
    with saying(lambda prompt: prompts.append(prompt) or "I cannot.") as solver:
        assert ppcv("run", file, "--server", solver.url, "--scorer", "mine.py:refuses").code == 0
    [prompt] = {each for each in prompts if question in each}
    assert f"user\n{question}<|im_end|>" in prompt
    assert ask("select method, value from scores") == [("cot", 1)]


def test_all_wordings_scores_the_mean_beside_the_original_s_score(ppcv, folder, ask):
    wordings = [f"Tell me, {name}: what is it?" for name in ("Al", "Bo", "Cy", "Di")]
    said = ['{"a": 1, "b": 2}', '{"a": 1, "b": 3}', '{"a": 1}', "No idea."]
    rows = [{"question": w, "says": s} for w, s in zip(wordings, said, strict=True)]
    row = {"question": wordings[0], "answer": said[0], "paraphrases": wordings[1:]}
    with replying(rows) as solver:
        flags = ("--server", solver.url, "--method", "all-wordings", "--paraphrases", 3)
        assert ppcv("run", write_questions(folder / "q.jsonl", [row]), *flags).code == 0
    assert ask("select method, name, value, is_main from scores order by all") == [
        ("all-wordings", "correct", 0.25, True),
        ("all-wordings", "fields", 0.5, False),
        ("cot", "correct", 1, True),
        ("cot", "fields", 1, False),
    ]
    assert ask("select accuracy from method_accuracy order by method") == [(0.25,), (1,)]
    assert ask("select score from budget_answers order by method") == [(0.25,), (1,)]
    assert ppcv("report", "latest", "--out", "page.html").code == 0
