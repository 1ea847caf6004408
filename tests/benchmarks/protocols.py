"""Published protocols on a real model, beside lm-eval; and PPCV on a set with passages.

Each check keeps its work in FOLDER, so one that was stopped goes on where it was. Install lm-eval
in an environment of its own, with torch and accelerate.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from ppcv.core.datasets import load_dataset
from ppcv.core.store.results import query

TEMPLATE = "Question: {question}\nAnswer:"
STOP = "Question:"
MAX_TOKENS = 96
SHOTS = 5
STORIES = {
    "The harbour of Elsby was dug by Lena Voss, a miller's daughter. Its lighthouse is green.": {
        "Who dug the harbour of Elsby?": "Lena Voss",
        "What colour is the lighthouse?": "green",
    },
    "The ferry leaves Tarn at dawn and reaches Holm by noon. It carries mostly wool.": {
        "Which place does the ferry reach by noon?": "Holm",
        "What does the ferry mostly carry?": "wool",
    },
    "Ida Brandt painted the old mill in winter. The picture now hangs in the school at Norby.": {
        "In which season did Ida Brandt paint the mill?": "winter",
        "Who painted the old mill?": "Ida Brandt",
    },
}


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def read_rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def run_ppcv(folder, model, config, *flags):
    """Returns a function that queries the run."""
    (folder / "ppcv.toml").write_text(config)
    command = [sys.executable, "-m", "ppcv.cli", "run", "questions.jsonl", "--model", model]
    if not (summary := folder / "run.json").exists():
        done = subprocess.run(
            [*command, *flags, "--json"], cwd=folder, check=True, stdout=subprocess.PIPE
        )
        summary.write_bytes(done.stdout)
    run_id = json.loads(summary.read_text())["run_id"]
    return lambda sql: query(sql.replace("$run", f"'{run_id}'"), db=folder / "ppcv.duckdb")


def run_lm_eval(folder, model, program, task, **files):
    """Its samples, in the questions' order."""
    files["test"] = str(folder / "questions.jsonl")
    task |= {"task": "ours", "dataset_path": "json", "dataset_kwargs": {"data_files": files}}
    task |= {"test_split": "test", "doc_to_text": TEMPLATE.replace("{question}", "{{question}}")}
    (folder / "ours.yaml").write_text(json.dumps(task))
    if not any(folder.rglob("samples_*.jsonl")):
        flags = f"--model hf --model_args pretrained={model},dtype=float32 --device cpu "
        flags += "--batch_size 1 --tasks ours --include_path . --log_samples --output_path out"
        subprocess.run([program, *flags.split()], cwd=folder, check=True, stdout=sys.stderr)
    return sorted(read_rows(next(folder.rglob("samples_*.jsonl"))), key=lambda s: s["doc_id"])


def likelihood(folder, arguments):
    questions = load_dataset(arguments.file, limit=100).questions.to_dicts()
    rows = [
        {"question": q["question"], "choices": q["choices"], "right": q["labels"].index(q["gold"])}
        for q in questions
    ]
    write_rows(folder / "questions.jsonl", rows)
    task = {"output_type": "multiple_choice", "doc_to_choice": "choices", "doc_to_target": "right"}
    task["metric_list"] = [{"metric": "acc"}]
    samples = run_lm_eval(folder, arguments.model, arguments.lm_eval, task)
    flags = ("--method", "likelihood", "--max-tokens", "1", "--column", "answer_from_0=right")
    ask = run_ppcv(folder, arguments.model, "[prompts]\nchat = false", *flags)
    ours = ask(
        "select any_value(method_answers.answer) as pick, any_value(method_answers.is_correct),"
        " list(prefix_tokens * ln(probability) order by responses.branch)"
        " from method_answers join store.responses using (run_id, question_id, method)"
        " join questions using (run_id, question_id)"
        " where run_id = $run and method = 'likelihood' group by ordinal order by ordinal"
    ).rows()
    theirs = [[float(score) for score, _ in sample["filtered_resps"]] for sample in samples]
    pairs = list(zip(ours, theirs, strict=True))
    same = sum(pick == "ABCDE"[scores.index(max(scores))] for (pick, *_), scores in pairs)
    gap = max(abs(a - b) for (*_, own), scores in pairs for a, b in zip(own, scores, strict=True))
    print(
        f"The same option on {same} of {len(rows)}; log-probabilities differ by {gap:.1e} at most."
    )
    print(
        f"Right: ppcv {sum(row[1] for row in ours)}, lm-eval {sum(s['acc'] for s in samples):.0f}."
    )
    return same >= 0.99 * len(rows)


def few_shot(folder, arguments):
    rows = read_rows(arguments.file)
    write_rows(folder / "questions.jsonl", rows[:10])
    pool = write_rows(folder / "examples.jsonl", rows[10:60])
    # The two draw differently, so lm-eval is handed the five that ppcv draws.
    drawn = load_dataset(pool, limit=SHOTS, sample_seed=0).questions
    shots = drawn.select("question", answer="written_gold").to_dicts()
    task = {"output_type": "generate_until", "doc_to_target": "{{answer}}", "num_fewshot": SHOTS}
    task |= {"fewshot_split": "train", "fewshot_config": {"sampler": "first_n"}}
    task["generation_kwargs"] = {"until": [STOP], "max_gen_toks": MAX_TOKENS, "do_sample": False}
    task["metric_list"] = [{"metric": "exact_match"}]
    train = write_rows(folder / "drawn.jsonl", shots)
    samples = run_lm_eval(folder, arguments.model, arguments.lm_eval, task, train=train)
    config = f'stop = ["{STOP}"]\n[prompts]\nchat = false\n[prompts.math]\n'
    config += f'template = {json.dumps(TEMPLATE)}\nexamples = "examples.jsonl"\nshots = {SHOTS}'
    ask = run_ppcv(folder, arguments.model, config, "--method=cot", f"--max-tokens={MAX_TOKENS}")
    ours = ask(
        "select prompt, text, responses.finish_reason from store.responses"
        " join store.questions using (run_id, question_id)"
        " join store.calls using (run_id, question_id)"
        " join store.attempts using (attempt_id) where responses.run_id = $run order by ordinal"
    ).rows()
    pairs = list(zip(ours, samples, strict=True))
    prompts = sum(row[0] == sample["arguments"]["gen_args_0"]["arg_0"] for row, sample in pairs)
    texts = sum(row[1] == sample["resps"][0][0] for row, sample in pairs)
    print(f"Of {len(pairs)} questions, {prompts} have the same prompt and {texts} the same text.")
    print(f"{sum(row[2] == 'stop' for row in ours)} ended at the stop string.")
    return prompts == texts == len(pairs)


def passages(folder, arguments):
    rows = [
        {"passage": passage, "question": question, "answer": answer}
        for passage, asked in STORIES.items()
        for question, answer in asked.items()
    ]
    write_rows(folder / "questions.jsonl", rows)
    ask = run_ppcv(folder, arguments.model, "", "--paraphrases=2", "--top-k=3", "--max-tokens=48")
    calls = ask(
        "select calls.stage = 'paraphrase', count(*), sum(contains(prompt, passage)::int)"
        " from store.calls join store.questions using (run_id, question_id)"
        " join store.attempts using (attempt_id) where calls.run_id = $run group by all order by 1"
    ).rows()
    (_, others, whole), (_, rewordings, leaks) = calls
    print(f"The passage is in {leaks} of {rewordings} paraphrase calls.")
    print(f"It is whole in {whole} of the {others} other calls.")
    print(ask("select gold, final_answer, outcome from final_answers where run_id = $run"))
    return leaks == 0 and whole == others


def main():
    checks = {"likelihood": likelihood, "few-shot": few_shot, "passages": passages}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--file", help="ARC for likelihood; GSM8K as JSON Lines for few-shot")
    parser.add_argument("--lm-eval", default="lm_eval")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    arguments = parser.parse_args()
    folder = (arguments.folder / arguments.check).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    sys.exit(not checks[arguments.check](folder, arguments))


if __name__ == "__main__":
    main()
