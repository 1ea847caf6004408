import pytest

from ppcv.core.model.errors import InputError
from ppcv.core.scoring import GRADER_VERSION, Extraction
from tests.grading import TextGrader

AFTER_ARROW = "def find(response, choices):\n    return response.partition('=>')[2] or None\n"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def grader_with(folder, source, name="mine.py:find"):
    (folder / "mine.py").write_text(source)
    return TextGrader(extractor=name)


@pytest.mark.parametrize("name", ["mine.py:find", "mine:find"])
def test_result_is_put_in_plain_form(tmp_path, name):
    grader = grader_with(tmp_path, AFTER_ARROW, name)
    assert grader.extract("9 => $1,340.00") == Extraction("1340", 5, "dollars")
    assert grader.extract("=> iron", choices=["tin", "iron"]).answer == "B"
    assert grader.extract("<think>=> 5</think>The answer is 6") is None
    assert grader.extract("=> 12", is_truncated=True) is None


def test_version_follows_the_source(tmp_path):
    first, same, edited = (
        grader_with(tmp_path, AFTER_ARROW.replace("=>", arrow)).grader.version
        for arrow in ("=>", "=>", "->")
    )
    assert first == same != edited
    assert first != TextGrader().grader.version == str(GRADER_VERSION)


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("mine.py", AFTER_ARROW, "names no function"),
        ("other.py:find", AFTER_ARROW, "is no file"),
        ("no_such_module:find", AFTER_ARROW, "No module named"),
        ("mine.py:seek", AFTER_ARROW, "no function seek"),
        ("mine.py:find", "def find(:", "SyntaxError"),
        ("mine.py:find", "def find(response): ...", "must take .response, choices"),
    ],
)
def test_bad_extractor_is_refused_at_once(tmp_path, name, source, cause):
    with pytest.raises(InputError, match=cause):
        grader_with(tmp_path, source, name)


@pytest.mark.parametrize(("result", "cause"), [("1 / 0", "ZeroDivisionError"), ("[1]", "a list")])
def test_failure_names_the_function_and_the_cause(tmp_path, result, cause):
    grader = grader_with(tmp_path, f"def find(response, choices): return {result}")
    with pytest.raises(InputError, match=f"mine.py:find.*{cause}"):
        grader.extract("5")


def test_version_follows_a_file_that_the_source_imports(tmp_path):
    versions = set()
    for arrow in ("=>", "->"):
        (tmp_path / "arrows_beside.py").write_text(f"ARROW = {arrow!r}")
        versions.add(grader_with(tmp_path, "import arrows_beside\n" + AFTER_ARROW).grader.version)
    assert len(versions) == 2
