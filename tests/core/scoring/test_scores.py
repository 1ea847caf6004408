"""Fractional and named scores, and a user's scorer in its processes."""

import json
import time
from contextlib import closing, suppress

import psutil
import pytest

from ppcv.core.model.errors import InputError
from ppcv.core.model.question import GoldQuestion, Question
from ppcv.core.model.trace import Response
from tests.conftest import write_questions
from tests.core.scoring.scripted import rows_of, run_cot
from tests.grading import TextGrader

# Each response is the Python expression whose value the scorer returns.
EVALUATES = """
import os, subprocess, sys, time
from fractions import Fraction
def score(row, response): return eval(response)
"""


@pytest.fixture
def scorer(folder):
    (folder / "mine.py").write_text(EVALUATES)
    opened = []

    def start(**settings):
        opened.append(TextGrader(scorer="mine.py:score", **settings))
        return opened[-1]

    yield start
    for each in opened:
        each.grader.close()


def test_what_a_scorer_may_return(scorer):
    grader = scorer()
    for result, scores, is_correct in [
        ("True", {"correct": 1}, True),
        ("0", {"correct": 0}, False),
        ("1.0", {"correct": 1}, True),
        ("Fraction(1, 2)", {"correct": 0.5}, False),
        ("print('noise') or 0.75", {"correct": 0.75}, True),
        ("{'tests': 0.25, 'compiles': True}", {"tests": 0.25, "compiles": 1}, False),
    ]:
        graded = grader.grade(result, None)
        assert (graded.scores, graded.is_correct) == (scores, is_correct), result


def test_a_fault_is_that_question_s_error_and_the_next_is_scored(scorer):
    grader = scorer()
    for result, cause in [
        *((bad, "returned") for bad in ("None", "'no'", "2", "-0.1", "float('nan')", "{}", "[1]")),
        ("{'a': 1, 'b': 7}", "returned"),
        ("{1: 1}", "returned"),
        ("1 / 0", "raised ZeroDivisionError"),
        ("sys.exit(0)", "raised SystemExit"),
        ("input()", "raised EOFError"),
        ("os._exit(3)", "ended its process, with exit code 3"),
    ]:
        graded = grader.grade(result, None)
        assert graded.is_correct is None
        assert graded.error.startswith(f'Question q: The scorer "mine.py:score" {cause}'), result
        assert grader.grade("True", None).is_correct


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_a_hung_scorer_is_ended_with_what_it_started(scorer, folder):
    grader = scorer(scorer_timeout=1)
    child = "subprocess.Popen(['sleep', '60'], start_new_session=True).pid"
    hangs = f"open('pids', 'w').write(str([os.getpid(), {child}])) and 9**9**9"
    assert "stopped after 1 s" in grader.grade(hangs, None).error
    pids, deadline = json.loads((folder / "pids").read_text()), time.monotonic() + 20
    while any(map(is_alive, pids)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not any(map(is_alive, pids))


def test_slow_scorers_run_side_by_side(folder):
    (folder / "meet.py").write_text(
        "import pathlib, time\n"
        "def score(row, response):\n"
        "    pathlib.Path(response + '.here').touch()\n"
        "    while len(list(pathlib.Path().glob('*.here'))) < 3: time.sleep(0.02)\n"
        "    return True"
    )
    asked = GoldQuestion(Question("q", "?"), None)
    with closing(TextGrader(scorer="meet.py:score", scorer_timeout=30).grader) as grader:
        graded = grader.grade_all([(asked, Response.of_text(name)) for name in "abc"])
    assert [each.is_correct for each in graded] == [True] * 3


def test_a_scorer_that_cannot_be_loaded_is_refused_at_once(folder):
    (folder / "mine.py").write_text("import no_such_module")
    with pytest.raises(InputError, match=r"mine\.py:score.*No module named"):
        TextGrader(scorer="mine.py:score")


def test_a_run_stores_named_scores_and_goes_on_after_an_error(ppcv, folder, ask, verdicts):
    (folder / "mine.py").write_text(EVALUATES)
    said = ("dict(tests=0.75, runs=1)", "1 / 0", "dict(tests=0)")
    rows = rows_of(*((None, each) for each in said))
    outcome = run_cot(ppcv, folder, rows, "--scorer", "mine.py:score")
    assert (outcome.code, verdicts()) == (1, ["correct", "error", "wrong"])
    assert "Question q1" in outcome.err
    assert ask("select question_id, name, value, is_main from scores order by all") == [
        ("q0", "runs", 1, False),
        ("q0", "tests", 0.75, True),
        ("q1", "runs", 0, False),
        ("q1", "tests", 0, True),
        ("q2", "tests", 0, True),
    ]
    assert ask("select accuracy, errors from method_accuracy") == [(0.25, 1)]

    (folder / "mine.py").write_text("def score(row, response): return 0.5")
    assert ppcv("rerun", "latest", "--stage", "decide").code == 0
    assert verdicts() == ["wrong"] * 3


@pytest.mark.parametrize(
    ("response", "share"),
    [
        ('{"b": {"d": [1, 2], "c": true}, "a": 1.0}', 1),
        ('{"a": 1, "b": {"c": 1, "d": [1, 2]}}', 2 / 3),
        ('{"a": 1, "b": {"c": true, "d": [2, 1]}}', 2 / 3),
        ('{"a": 1, "b": {"c": true, "d": [1, 2]}, "e": 0}', 3 / 4),
        ('{"a": 1}', 1 / 3),
        ("{}", 0),
        ("I cannot tell.", 0),
    ],
)
def test_json_gets_the_share_of_right_fields(response, share):
    graded = TextGrader().grade(response, '{"a": 1, "b": {"c": true, "d": [1, 2]}}')
    assert graded.scores == {"correct": share == 1, "fields": share}


@pytest.mark.parametrize(
    ("response", "is_correct"),
    [
        ('{"a": 1}\nIf it were empty, I would send {}.', True),
        ('It is {"a": 1}, not {"a": 2}.', True),
        ('{"a": 2}\nWait, that is off: {"a": 1}', True),
        ('{"a": 1}\n{"a": 1}', True),
        ('It isn\'t {"a": 1}.', False),
        ('It is not ```json\n{"a": 1}\n```', False),
        ('{"a": 2} or {"a": 1}', False),
        ('```json\n{"a": 2}\n```\n```json\n{"a": 1}\n```', False),
    ],
)
def test_json_that_is_denied_supposed_or_one_of_several_is_no_answer(response, is_correct):
    assert TextGrader().grade(response, '{"a": 1}').is_correct is is_correct


def test_the_command_shows_the_scores_and_names_a_failure(ppcv, folder):
    (folder / "mine.py").write_text(EVALUATES)
    rows = [{"response": "dict(tests=0.75, runs=1)"}, {"response": "1 / 0"}]
    file = write_questions(folder / "r.jsonl", rows)
    code, out, err = ppcv("grade", file, "--scorer", "mine.py:score", "--format", "json")
    assert [(row["score"], row["score_runs"]) for row in json.loads(out)] == [
        (0.75, 1),
        (None,) * 2,
    ]
    assert (code, "Question 2" in " ".join(err.split())) == (1, True)
