"""Which night a call belongs to, and which stored runs an entry takes for its baseline."""

import random
from datetime import UTC, date, datetime, timedelta

import pytest

from ppcv.core.gate import Verdict, save_verdicts
from ppcv.core.gate.baselines import target_of
from ppcv.core.model.keys import question_key
from ppcv.core.store.gate_baselines import ReferenceRun, reference_runs
from ppcv.core.store.nights import begin_night, end_night, has_night_since, was_cut_off
from ppcv.core.suites import load_suites
from ppcv.core.suites.baselines import own_references, record_night
from tests.nightly.stored import add_run

DAY, NEXT_DAY = date(2030, 1, 1), date(2030, 1, 2)


def test_a_call_resumes_only_a_night_that_was_cut_off_or_is_todays(database):
    def end(night, gate):
        save_verdicts(database, "s", night, [Verdict("s/q", "failure", "Why.", gate=gate)])
        end_night(database, "s", night)

    assert begin_night(database, "s", DAY, fresh=False) == "2030-01-01"
    assert was_cut_off(database, "s")
    assert begin_night(database, "s", NEXT_DAY, fresh=False) == "2030-01-01"
    end("2030-01-01", "regression")
    assert begin_night(database, "s", DAY, fresh=False) == "2030-01-01.2"
    assert begin_night(database, "s", DAY, fresh=True) == "2030-01-01.3"
    assert begin_night(database, "other", DAY, fresh=False) == "2030-01-01"
    end("2030-01-01.3", "incomplete")
    assert begin_night(database, "s", DAY, fresh=False) == "2030-01-01.3"
    end("2030-01-01.3", None)
    assert not was_cut_off(database, "s")
    assert begin_night(database, "s", NEXT_DAY, fresh=False) == "2030-01-02"
    with database.write() as connection:
        connection.execute("update store.nights set started_at = started_at - interval 23 hours")
    assert not has_night_since(database, "s", datetime.now(UTC) - timedelta(hours=22))
    assert has_night_since(database, "s", datetime.now(UTC) - timedelta(hours=24))
    assert begin_night(database, "s", NEXT_DAY, fresh=False) == "2030-01-02.2"


def test_a_retried_flow_run_keeps_its_night(database):
    nights = [begin_night(database, "s", DAY, fresh=True, flow_run_id=each) for each in "aba"]
    assert nights == ["2030-01-01", "2030-01-01.2", "2030-01-01"]


def suite_of(folder, text):
    """The first suite of this ppcv.toml, whose name is one letter."""
    (folder / "ppcv.toml").write_text(text)
    return load_suites([text[len("[suites.")]])[0]


@pytest.fixture
def base_of(database, folder):
    """The baseline of an entry with questions 0 to 9, given those of three other entries."""
    for run_id, entry, first in (("a", "s/q", 0), ("b", "s/q/small", 0), ("c", "old/far", 9)):
        add_run(database, run_id, [{"text": f"{n}?"} for n in range(first, first + 10)])
        record_night(database, target_of(entry), new={entry: run_id}, passed={})

    def find(entry, text):
        keys = [question_key(f"{number}?", None) for number in range(10)]
        return own_references(suite_of(folder, text), {entry: keys}).baseline_of(entry)

    return find


S, T = (f'[suites.{name}]\ndatasets = ["q.csv"]\n' for name in "st")


@pytest.mark.parametrize(
    ("entry", "text", "base"),
    [
        ("s/q/tiny", S + 'models = [{}, { name = "tiny" }]', ("b",)),
        ("s/q/third", S + 'models = [{}, { name = "small" }, { name = "third" }]', ()),
        ("t/q/small", T + 'models = [{ name = "small" }]', ("b",)),
        # The set moved to another suite, or was copied there.
        ("t/q", T + S.replace("q.csv", "other.csv"), ("a",)),
        ("t/q", T + S + 'models = [{}, { name = "small" }]', ()),
        ("t/q", T + S + "typo = 1", ()),
    ],
)
def test_only_a_baseline_whose_entry_is_gone_is_inherited(base_of, entry, text, base):
    assert base_of(entry, text) == base


def test_a_baseline_is_inherited_once(base_of):
    assert base_of("s/q/tiny", S + 'models = [{}, { name = "tiny" }]') == ("b",)
    assert base_of("s/q/x", S + 'models = [{}, { name = "tiny" }, { name = "x" }]') == ()


def test_two_suites_that_are_merged_both_give_their_baselines(base_of, database, folder):
    keys = {
        f"t/{name}": [question_key(f"{n}?", None) for n in numbers]
        for name, numbers in (("q", range(9)), ("far", range(10, 19)))
    }
    suite = suite_of(folder, T.replace('"q.csv"', '"q.csv", "far.csv"'))
    assert own_references(suite, keys).by_role["baseline"] == {"t/q": ("a",), "t/far": ("c",)}


@pytest.fixture
def served(database, folder):
    """Stores baselines, each by a model and of ten questions, and finds those of a target."""

    def store(**runs):
        for run_id, (entry, model, first) in runs.items():
            questions = [{"text": f"{n}?"} for n in range(first, first + 10)]
            add_run(database, run_id, questions, settings={"model": model})
            record_night(database, target_of(entry), new={entry: run_id}, passed={})

    def find(entry, text, first=0):
        (folder / "ppcv.toml").write_text(text)
        [suite] = load_suites([entry.partition("/")[0]])
        keys = [question_key(f"{n}?", None) for n in range(first, first + 10)]
        return own_references(suite, {entry: keys}).baseline_of(entry)

    return store, find


def test_a_baseline_goes_to_the_model_that_was_renamed_and_not_to_one_listed_before(served):
    store, find = served
    store(a=("s/q", "old", 0))
    text = S + 'models = [{ name = "new", model = "other" }, { name = "prod", model = "old" }]'
    assert [find(f"s/q/{name}", text) for name in ("new", "prod")] == [(), ("a",)]


def test_a_renamed_model_does_not_yield_to_one_that_has_a_closer_baseline(served):
    store, find = served
    store(a=("s/q/a", "one", 0), b=("s/q/b", "two", 0))
    text = S + 'models = [{ name = "y", model = "new", seed = 1 }, { name = "x", model = "one" }]'
    assert [find(f"s/q/{name}", text) for name in "yx"] == [("b",), ("a",)]


def test_suites_that_are_renamed_together_each_keep_their_own(served):
    store, find = served
    store(a=("x/q", "one", 0), b=("y/q", "two", 0))
    text = f'{S}model = "one"\n{T}model = "two"'
    assert [find(f"{suite}/q", text) for suite in "st"] == [("a",), ("b",)]


def test_a_renamed_model_keeps_the_baseline_of_a_set_that_fails_that_night(served):
    store, find = served
    store(a=("s/q", "m", 0), b=("s/far", "m", 10))
    text = S.replace('"q.csv"', '"q.csv", "far.csv"') + 'models = [{ name = "v2" }]'
    assert [find("s/q/v2", text), find("s/far/v2", text, 10)] == [("a",), ("b",)]


def test_a_night_that_may_have_been_lucky_is_the_best_only_until_the_next_pass(database):
    best = []
    for run_id, gained in (("lucky", ["s/q"]), ("next", []), ("third", []), ("fourth", [])):
        add_run(database, run_id, [{}])
        record_night(database, "s", new={}, passed={"s/q": run_id}, gained=gained)
        best += [run.run_id for run in reference_runs(database) if run.role == "best night"]
    assert best == ["lucky", "next", "next", "next"]


def test_the_last_unnamed_model_left_keeps_its_name(folder):
    suite = suite_of(folder, S + 'models = [{ model = "b" }]')
    models = {"s/q": "a", "s/q/model2": "b"}
    suite.keep_names([ReferenceRun(e, "r", settings={"model": m}) for e, m in models.items()])
    assert [entry.name for entry in suite.entries] == ["s/q/model2"]


def test_unnamed_tables_keep_their_names_in_any_order(folder):
    models = ['{ model = "a" }', '{ model = "b" }', '{ model = "b", seed = 3 }', '{ name = "x" }']
    tables = ["{}", "{ top_k = 2 }", "{ top_k = 3 }"]

    def named(earlier=()):
        suite = suite_of(
            folder, f"{S}models = [{', '.join(models)}]\nsettings = [{', '.join(tables)}]"
        )
        suite.keep_names(earlier)
        return {entry.name: entry.settings.model_dump(mode="json") for entry in suite.entries}

    first, draws = named(), random.Random(0)
    runs = [ReferenceRun(name, "r", settings=values) for name, values in first.items()]
    for _ in range(10):
        draws.shuffle(models)
        draws.shuffle(tables)
        assert named(runs) == first
