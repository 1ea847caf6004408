"""Degenerate output must cost one verdict at most, never the run."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ppcv.core.scoring import latex
from tests.grading import TextGrader

GRADER = TextGrader()


def test_time_limit_holds_off_the_main_thread(monkeypatch, caplog):
    with ThreadPoolExecutor(4) as pool:
        with monkeypatch.context() as patch:
            patch.setattr(latex, "TIME_LIMIT_SECONDS", 0.5)
            for other in ("1", "2"):
                assert not pool.submit(GRADER.are_equal, "9^{9^{9^9}}", other).result()
        assert caplog.text.count("compared as text") == 1
        roots = [rf"\sqrt{{{n * n}}}" for n in range(20, 28)]
        verdicts = pool.map(GRADER.are_equal, roots, ["23"] * 8)
        assert list(verdicts) == [n == 23 for n in range(20, 28)]


def test_numbers_of_thousands_of_digits():
    digits = "7" * 5000
    answer = GRADER.extract(f"The answer is {digits}.").answer
    assert GRADER.is_correct(answer, f"{digits}.0")
    assert not GRADER.is_correct(answer, f"{digits[:-1]}8")


@pytest.mark.parametrize(
    "unit", ["{", "}", r"\boxed{", "1", "1,", "1+", " ", "$", "(", r"\[", "a ", "the answer is "]
)
@pytest.mark.parametrize(("choices", "answer"), [((), "42"), (("41", "42"), "B")])
def test_a_long_loop_after_the_answer_is_survived(unit, choices, answer):
    response = "The answer is 42.\nNow " + unit * (200_000 // len(unit))
    assert GRADER.extract(response, choices=choices, is_truncated=True).answer == answer


def test_deep_braces():
    found = GRADER.extract(r"\boxed" + "{" * 3000 + "1" + "}" * 3000)
    assert not GRADER.is_correct(found.answer, "2")


def test_numbers_and_words_need_neither_sympy_nor_a_child_process():
    script = (
        "import subprocess, sys; subprocess.Popen = None\n"
        "from tests.grading import TextGrader\n"
        "assert TextGrader().are_equal('1/2', '0.5') and not TextGrader().are_equal('A', 'B')\n"
        "assert 'sympy' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_child_ends_when_its_parent_is_gone():
    assert latex.are_equivalent("x + x", "2x")
    child = latex._worker._process
    child.stdin.close()
    assert child.wait(timeout=60) == 0
