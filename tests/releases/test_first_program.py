"""A user's program, written against the first release. Add to it; never change what it uses."""

import json
from pathlib import Path

import pytest

from tests.releases.conftest import only_format
from tests.releases.fixture import stand_in
from tests.standins import SMOL, SimulatedModel, smol_tokenizer

MODEL = f"--model {SMOL} --tokenizer {SMOL} --adapter tuned --method ppcv --top-k 2 --max-tokens 48"
FILE = "--column question=question --encoding utf-8 --sheet Sheet1 --decimal point"
SELECTION = "--limit 2 --sample --seed 3"
RUN = f"""{MODEL} --model-version v1 --paraphrases 2 --search full --critical-tokens 1 --tag mine
    --fork-before-answer --min-candidate-probability 0.001 --question-budget 9000 --weight-lambda 1
    --extractor mine.py:extract --baseline self-consistency --samples 2 --concurrency 8"""
PLACE = "--db ppcv.duckdb --config ppcv.toml"
FILE_ONLY = """
api_key_env = "MY_KEY"
canary_tolerance = 0.2
device = "cpu"
paraphrase_attempts = 2
paraphrase_temperature = 0.9
embedding_model = "Xenova/all-MiniLM-L6-v2"
sample_temperature = 0.5
request_timeout = 500
outage_timeout = 200
lock_timeout = 800
columns = {{ answer = "answer" }}
[paraphraser]
server = "{url}"
model = "{model}"
tokenizer = "{model}"
adapter = "tuned"
model_version = "v1"
api_key_env = "MY_KEY"
[prompts]
chat_options = {{ enable_thinking = false }}
choice = {{ template = "{{question}} {{choices}}" }}
choice_paraphrase = {{ template = "Reword {{question}}" }}
math_paraphrase = {{ system = "Be brief." }}
math = {{ system = "Be careful.", examples = [{{ question = "1 + 1?", response = "2" }}] }}
[suites.all]
datasets = [{{ dataset = "questions.jsonl", name = "two", limit = 2 }}]
models = [{{ name = "served", server = "{url}" }}]
settings = [{{ name = "plain", method = "cot" }}]
timezone = "Europe/Berlin"
alpha = 0.01
webhook_env = "PPCV_WEBHOOK_URL"
parquet = "published"
reports = "reports"
"""
FIELDS = {
    "run": "run_id status message db outcomes method_accuracy stage_costs",
    "dry run": "stage cached_calls cached_tokens questions_to_do projected_calls projected_tokens"
    " projected_seconds",
    "runs": "run_id tag started_at status model dataset questions cot ppcv parent_run_id",
    "data": "id question gold choices labels paraphrases",
    "grade": "id answer is_correct",
    "baseline": "suite_entry run_id tag model cot ppcv set_at",
    "night": "status suite night entries problems",
    "entry": "entry status message run_id tag baseline_run_id compare_command methods",
    "compare": "base_run_id new_run_id gate alpha overlap methods differences flips",
    "overlap": "shared only_in_base only_in_new without_gold other_gold_ids other_paraphrases"
    " reused_paths",
    "methods": "method questions base_accuracy new_accuracy difference ci_low ci_high p_value fixed"
    " broken more_wrong more_unparsed more_truncated more_errors is_gated is_significant_drop"
    " broken_to_fail smallest_visible_drop",
    "differences": "name base new",
    "flips": "question_id base_question_id method flip question base_gold new_gold base_answer"
    " new_answer base_verdict new_verdict is_same_path base_position new_position text_before"
    " base_token new_token base_probability new_probability base_branch_position base_branch_token"
    " base_branch_probability new_branch_position new_branch_token new_branch_probability",
}


def has(row, kind):
    assert set(FIELDS[kind].split()) - set(row) == set()
    return row


@pytest.fixture
def url(shown, serverless):
    Path("mine.py").write_text(
        "def extract(response, choices):\n    return response.split()[-1].rstrip('.')\n"
    )
    Path("fixes.csv").write_text("id,gold,exclude,reason\nbox-1,7,,typo\n")
    tuned = SimulatedModel(smol_tokenizer(), sound=0.4, length=12, weights=1)
    with stand_in(adapters={"tuned": tuned}) as server:
        yield server.url


@only_format(1)
def test_commands_flags_settings_and_json(shown, url, ppcv):
    used = {name: set() for name in shown["flags"]}

    def call(line, *more, code=0):
        command, *words = line.split()
        used[command] |= set(words)
        outcome = ppcv(command, *more, *words)
        assert outcome.code == code, outcome
        is_json = "--json" in words or "--format json " in line
        return json.loads(outcome.out) if is_json and outcome.out else outcome.out + outcome.err

    assert ppcv("--version").out.startswith("ppcv ")
    assert has(call(f"runs --format json {PLACE}")[0], "runs")["tag"] == "killed"
    assert "Final answer" in call(f"show baselines box-1 --texts {PLACE}")
    assert call(f"sql --format json {PLACE}", "select 1 as one") == [{"one": 1}]
    call(f"export final_answers --run pruned --out answers --format jsonl {PLACE}")
    assert len(Path("answers").read_text().splitlines()) == 6
    call(f"report baselines --out report.html {PLACE}")
    assert "box-6" in Path("report.html").read_text()
    # Too little evidence was a pass until release 0.3: the changelog's one change to this program.
    gated = call(f"compare tokenless pruned --gate --alpha 0.1 --json {PLACE}", code=4)
    compared = has(gated, "compare")
    has(compared["overlap"], "overlap")
    for part in ("methods", "differences", "flips"):
        has(compared[part][0], part)
    call(f"baseline pruned --entry math/questions {PLACE}")
    assert has(call(f"baseline --format json {PLACE}")[0], "baseline")["tag"] == "pruned"
    assert "Would drop" in call(f"prune plain --older-than 0 --whole --dry-run {PLACE}")
    assert "cron" in call(f"schedule --port 0 {PLACE}", code=2)
    call("init --config starter.toml")
    assert "cron" in Path("starter.toml").read_text()

    from xlsxwriter import Workbook

    with Workbook("questions.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "question", "answer", "response"])
        for row, line in enumerate(Path("questions.jsonl").read_text().splitlines(), 1):
            asked = json.loads(line)
            sheet.write_row(row, 0, [asked["id"], asked["question"], asked["answer"], "It is 3."])
    as_json = "--format json --config ppcv.toml"
    assert has(call(f"data questions.xlsx {FILE} {SELECTION} {as_json}")[1], "data")["gold"]
    reading = FILE.replace("question=question", "response=response")
    graded = call(f"grade questions.xlsx {reading} --extractor mine.py:extract {as_json}")
    assert has(graded[0], "grade")["answer"] == "3"

    Path("ppcv.toml").write_text(FILE_ONLY.format(url=url, model=SMOL))
    assert "FAIL" not in call(f"doctor --server {url} {MODEL} {PLACE}")
    served = f"--server {url} {RUN} {PLACE} --json"
    whole = f"{served} {FILE} {SELECTION} --corrections fixes.csv"
    planned = call(f"run questions.xlsx {whole} --dry-run --ray local")
    assert (planned["run_id"], has(planned["stages"][0], "dry run")["questions_to_do"]) == (None, 2)
    ran = has(call(f"run questions.xlsx {whole} --fresh --run-budget 90000"), "run")
    for view in ("method_accuracy", "stage_costs"):
        assert set(shown["views"][view]["columns"]) - set(ran[view][0]) == {"run_id"}
    again = call(f"rerun mine --stage decide {whole} --run-budget 90000")
    assert again["method_accuracy"] == ran["method_accuracy"]
    assert call(f"rerun mine --stage rollout {served} --dry-run --ray local")["stages"]
    call(f"rerun mine --stage solve {served} --fresh", code=2)
    options = f"{served} --choice 5 --choice 6 --gold 5 --seed 1 --fresh --run-budget 90000"
    asked = has(call(f"ask {options}", "What is 2 plus 3?"), "run")
    assert set(shown["views"]["final_answers"]["columns"]) <= set(asked)
    call(f"ask {options} --ray local --corrections fixes.csv", "What is 2 plus 3?", code=2)

    [night] = call(f"nightly all --fresh --json {PLACE}")["nights"]
    entry = has(has(night, "night")["entries"][0], "entry")
    assert (night["status"], entry["entry"]) == ("success", "all/two/served/plain")
    assert Path(f"published/runs/{entry['run_id']}.parquet").exists()
    assert Path(f"reports/{entry['tag']}.html").exists()

    assert {name: set(flags) - used[name] for name, flags in shown["flags"].items()} == {
        name: set() for name in used
    }
    stored = call(f"sql --format json {PLACE}", "select settings from runs where tag = 'mine'")
    assert set(shown["settings"]) <= set(json.loads(stored[0]["settings"]))


def test_python_names_and_view_columns(shown, url, monkeypatch):
    from ppcv import flows

    monkeypatch.setenv("PPCV_SERVER", url)
    run = flows.evaluate("questions.jsonl", config="ppcv.toml", limit=2, top_k=2, search="full")
    assert isinstance(run, flows.Run)
    assert (run.status, run.message, run.db) == ("complete", None, Path("ppcv.duckdb").resolve())
    assert (run.final_answers.height, run.method_accuracy.height) == (2, 2)
    assert run.stage_costs["stage"].to_list() == [
        *("paraphrase", "solve", "probe", "candidates", "rollout", "decide")
    ]
    for view, then in shown["views"].items():
        assert set(then["columns"]) <= set(run.view(view).columns)
    again = flows.rerun(run.run_id, stage="decide", config=None, weight_lambda=0)
    assert flows.load_run("latest", db="ppcv.duckdb") == flows.load_run() == again
    found = flows.query(
        "select parent_run_id from runs where run_id = ?", [again.run_id], db=run.db
    )
    assert found.item() == run.run_id
    asked = flows.ask("What is 2 plus 3?", choices=(), gold="5", config=None, method="cot")
    assert asked.final_answers["gold"].item() == "5"

    compared = flows.compare(run.run_id, again.run_id, alpha=0.05, db="ppcv.duckdb")
    assert isinstance(compared, flows.Comparison)
    assert (compared.gate, compared.overlap["shared"], compared.methods.height) == ("pass", 2, 2)
    assert set(FIELDS["flips"].split()) <= set(compared.flips.columns)
    assert "weight_lambda" in compared.differences["name"]
    has(compared.to_dict(), "compare")

    [night] = flows.nightly("math", fresh=True, config="ppcv.toml", db="ppcv.duckdb")
    assert isinstance(night, flows.Night)
    assert (night.status, len(night.entries)) == ("success", 1)
    has(has(night.to_dict(), "night")["entries"][0]["methods"][0], "methods")
    with pytest.raises(flows.InputError) as raised:
        flows.load_run("no such run")
    assert isinstance(raised.value, flows.PpcvError)
