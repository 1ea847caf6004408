import re

import pytest

from ppcv.core.suites import load_suites


def entries_of(folder, text):
    (folder / "ppcv.toml").write_text(text)
    return {entry.name: entry for suite in load_suites() for entry in suite.entries}


def test_the_variable_overrides_the_starters_server(ppcv, monkeypatch):
    assert ppcv("init").code == 0
    monkeypatch.setenv("PPCV_SERVER", "http://localhost:8081")
    [suite] = load_suites()
    assert list(suite.entries[0].settings.server) == ["http://localhost:8081"]


def test_init_writes_a_starter_whose_every_line_is_valid(folder, ppcv):
    assert ppcv("init").code == 0
    assert [entry.name for entry in load_suites()[0].entries] == ["math/demo"]
    starter = (folder / "ppcv.toml").read_text()
    uncommented = re.sub(r'# (\w+ = |[{"])', r"\1", starter)
    assert len(entries_of(folder, uncommented)) == 3 * 2 * 2
    assert ppcv("init").code == 2
    assert (folder / "ppcv.toml").read_text() == uncommented


def test_entries_are_models_by_datasets_by_settings(folder, monkeypatch):
    monkeypatch.setenv("PPCV_SEED", "5")
    monkeypatch.setenv("PPCV_MODEL", "everywhere")
    entries = entries_of(
        folder,
        """
        top_k = 2
        max_tokens = 50
        prompts.choice.template = "top {question}"
        [suites.s]
        top_k = 3
        seed = 1
        prompts.math.template = "suite {question}"
        datasets = ["sets/a.jsonl", { dataset = "hf:org/b:main@abc", limit = 7 }]
        models = [{ model = "one" }, { model = "two" }]
        settings = [{}, { name = "wide", top_k = 20 }]
        """,
    )
    assert set(entries) == {
        f"s/{dataset}{model}{settings}"
        for dataset in ("a", "b-main")
        for model in ("", "/model2")
        for settings in ("", "/wide")
    }
    plain, last = entries["s/a"].settings, entries["s/b-main/model2/wide"].settings
    assert (plain.model, plain.top_k, plain.max_tokens, plain.seed) == ("one", 3, 50, 5)
    assert (last.model, last.top_k, last.limit, plain.limit) == ("two", 20, 7, None)
    assert last.prompts.choice.template == "top {question}"
    assert last.prompts.math.template == "suite {question}"
    assert {entry.target for entry in entries.values()} == {
        "s",
        "s/wide",
        "s/model2",
        "s/model2/wide",
    }


def test_a_swapped_or_added_model_leaves_the_entry_its_name(folder):
    suite = '[suites.s]\ndatasets = ["demo"]\nmodels = [%s]'
    assert list(entries_of(folder, suite % '{ model = "a" }')) == ["s/demo"]
    swapped = entries_of(folder, suite % '{ model = "b" }, { model = "c" }')
    assert swapped["s/demo"].settings.model == "b"


def test_paths_are_relative_to_the_file(folder):
    project = folder / "project"
    (project / "weights").mkdir(parents=True)
    (project / "ppcv.toml").write_text(
        'db = "x.duckdb"\n[suites.s]\ndatasets = ["q.csv"]\nmodels = [{ model = "weights" }]\n'
        'corrections = "fixes.csv"\nparquet = "out"'
    )
    [suite] = load_suites(config="project/ppcv.toml")
    [entry] = suite.entries
    assert (suite.database.path, suite.options.parquet) == (project / "x.duckdb", project / "out")
    assert (entry.source, entry.settings.model) == (f"{project}/q.csv", f"{project}/weights")
    assert entry.settings.corrections == project / "fixes.csv"
    assert load_suites(config="project/ppcv.toml", db="y")[0].database.path == folder / "y"


@pytest.mark.parametrize("file", ["...jsonl", "..jsonl", "a/..", "/"])
def test_no_dataset_has_a_name_that_leads_out_of_its_folder(folder, file):
    assert list(entries_of(folder, f'[suites.s]\ndatasets = ["{file}"]')) == ["s/questions"]


def test_meta_adds_up_from_the_file_the_suite_the_model_and_the_flag(folder):
    (folder / "ppcv.toml").write_text(
        'meta = { a = "top", d = "top" }\n[suites.s]\ndatasets = ["demo"]\nmeta = { b = "suite" }\n'
        'models = [{ meta = { c = "model" } }]'
    )
    [entry] = load_suites(meta={"d": "flag"})[0].entries
    assert entry.settings.meta == {"a": "top", "b": "suite", "c": "model", "d": "flag"}


DEMO = '[suites.s]\ndatasets = ["demo"]\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("top_k = 3", "There is no suite in ppcv.toml"),
        ("[suites]\ndatasets = []", "must be a table such as [suites.math]"),
        ('[suites."a@b"]', "named with letters"),
        ("[suites.s]", "suites.s.datasets"),
        ('[suites.s]\ndatasets = "demo"', "should be a valid list"),
        ("[suites.s]\ndatasets = [{ limit = 3 }]", "must name its questions"),
        ('[suites.s]\ndatasets = ["a/q.csv", "b/q.jsonl"]', "are named 'q'"),
        (DEMO + 'crons = "0 2 * * *"', "Did you mean 'cron'?"),
        (DEMO + 'timezone = "Berlin"', "IANA time zone"),
        (DEMO + "models = []", "suites.s.models"),
        (DEMO + 'models = ["name"]', "suites.s.models"),
        (DEMO + 'models = [{ sever = "x" }]', "Did you mean 'server'?"),
        (DEMO + 'models = [{ name = "../up" }]', "must be letters"),
        (DEMO + "settings = [{}, { top_k = 0 }]", "Suite entry s/demo/settings2: Bad setting"),
        (DEMO + "settings = [{ paraphrase_temperature = 1 }]", "all models share a dataset"),
        (DEMO + 'models = [{}, { name = "x" }]\nsettings = [{}, { name = "x" }]', "share a name"),
        (DEMO + "limits = { token = 2 }", "has no 'token', only tokens, latency"),
        (DEMO + "limits = { tokens = 0.5 }", "greater than or equal to 1"),
        (DEMO + "models = [{ margin = 0.1 }]", "for the suite or for a dataset"),
        ('[suites.s]\ndatasets = [{ dataset = "demo", margin = 5 }]', "suites.s.datasets.margin"),
        (DEMO + 'db = "other.duckdb"', "share one database"),
        (DEMO + "fresh = false", "never takes responses from the cache"),
        (DEMO + 'webhook = "https://hooks.invalid/SECRET"', "PPCV_WEBHOOK_URL"),
        (DEMO + 'webhook_env = "https://hooks.invalid/SECRET"', "name of the variable"),
        (DEMO + 'webhook_env = "UNSET_HOOK"', "UNSET_HOOK, which is not set"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(folder, ppcv, text, message):
    (folder / "ppcv.toml").write_text(text)
    code, _, err = ppcv("nightly")
    assert (code, message in err, "SECRET" in err) == (2, True, False), err
    assert not (folder / "ppcv.duckdb").exists()


def test_missing_suites_and_crons_are_named(folder, ppcv):
    assert "Run `ppcv init`" in ppcv("nightly").err
    (folder / "ppcv.toml").write_text(DEMO)
    assert "There is no suite 't' in ppcv.toml. It has s." in ppcv("nightly", "t").err
    assert "No suite in ppcv.toml has a cron" in ppcv("schedule").err
    (folder / "ppcv.toml").write_text(DEMO + 'cron = "at two"')
    code, _, err = ppcv("schedule")
    assert (code, "suites.s.cron is not a cron expression" in err) == (2, True)
