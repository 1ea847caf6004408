"""ppcv, lm-eval and inspect_ai on GSM8K, as one set or a suite of many, against one endpoint.

The endpoint answers each question with a real model's published solution after a fixed wait, so the
right accuracy and the least possible time are both known. With --server, a real one answers.
Install the peers in an environment of their own: `lm-eval[api]`, `inspect_ai` and `openai`.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SLOTS = 64
LATENCY = 0.5
MODEL = "175b_verification"
ACCURACY = r"(\d+\.\d%) |exact_match\|\W*\|\s*(\d\.\d+|\d)|\naccuracy\s+(\d\.\d+)|(\Z)"
LM_EVAL_TASK = r"""
task: NAME
dataset_path: json
dataset_kwargs: {data_files: {test: NAME.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: "{{question}}"
doc_to_target: "{{answer}}"
generation_kwargs: {until: ["Question:"], max_gen_toks: MOST}
metric_list: [{metric: exact_match, regexes_to_ignore: [",", "\\$", "\\.$"]}]
filter_list:
  - name: last-number
    filter:
      - {function: regex, group_select: -1, regex_pattern: "(-?[$0-9.,]{2,})|(-?[0-9]+)"}
      - {function: take_first}
"""
INSPECT_IMPORTS = """
from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import match
"""
INSPECT_TASK = """
@task
def NAME():
    fields = FieldSpec(input="question", target="answer")
    return Task(dataset=json_dataset("NAME.jsonl", fields), scorer=match(numeric=True))
"""


class Replay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        models = [{"id": "replay", "object": "model", "owned_by": "test"}]
        self.reply(200 if self.path == "/v1/models" else 404, {"object": "list", "data": models})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            return self.reply(404, {})
        asked = " ".join(str(body["messages"][-1]["content"]).split())
        text = next((text for question, text in self.server.solutions if question in asked), None)
        self.server.calls.append(asked)
        with self.server.slots:
            time.sleep(LATENCY if text else 0)
        message, tokens = {"role": "assistant", "content": text or "Yes"}, 100 if text else 1
        reply = {"id": "r", "object": "chat.completion", "created": 0, "model": "replay"}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        usage = {"prompt_tokens": 80, "completion_tokens": tokens, "total_tokens": 80 + tokens}
        return self.reply(200, reply | {"choices": choices, "usage": usage})


def serve(rows, calls):
    ThreadingHTTPServer.request_queue_size = 512
    server = ThreadingHTTPServer(("127.0.0.1", 0), Replay)
    server.slots, server.calls = threading.Semaphore(SLOTS), calls
    server.solutions = [(" ".join(r["question"].split()), r[MODEL]["solution"]) for r in rows]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_address[1]}/v1"


def commands(options, url, names):
    """Lists of named commands. Those of one list run in turn in one folder."""
    ppcv, peers = Path(sys.executable).with_name("ppcv"), options.peers.resolve()
    nights = {
        "ppcv, first night": "",
        "ppcv, gated night": "",
        "ppcv, until settled": "--until-settled",
    }
    own = {name: f"{ppcv} nightly {flag}" for name, flag in nights.items()}
    lm_eval = (
        f"{peers}/bin/lm_eval --model local-chat-completions --tasks {','.join(names)}"
        " --include_path . --log_samples --output_path out --apply_chat_template --model_args"
        f" model=replay,base_url={url}/chat/completions,num_concurrent={options.slots}"
    )
    inspect = (
        f"{peers}/bin/inspect eval replay.py --model openai-api/replay/replay --display plain"
        f" --max-connections {options.slots} --max-tasks {len(names)} --temperature 0"
        f" --max-tokens {options.max_tokens}"
    )
    first = own if names[1:] else {"ppcv": f"{ppcv} run set0.jsonl"}
    return [first, {"lm-eval": lm_eval}, {"inspect_ai": inspect}]


def lay_out(folder, rows, options, url, names):
    """Write the sets, and each harness's definition of them."""
    golds = [
        {"question": row["question"], "answer": row["ground_truth"].rsplit("A: ", 1)[1]}
        for row in rows
    ]
    task = LM_EVAL_TASK.replace("MOST", str(options.max_tokens))
    for number, name in enumerate(names):
        lines = (json.dumps(row) + "\n" for row in golds[number :: len(names)])
        Path(folder, f"{name}.jsonl").write_text("".join(lines))
        Path(folder, f"{name}.yaml").write_text(task.replace("NAME", name))
    tasks = (INSPECT_TASK.replace("NAME", name) for name in names)
    Path(folder, "replay.py").write_text(INSPECT_IMPORTS + "".join(tasks))
    # A real model is given the peers' prompt, so that it has the same to write.
    prompt = '[prompts.math]\ntemplate = "{question}"\n' if options.server else ""
    Path(folder, "ppcv.toml").write_text(
        f'server = "{url}"\nmodel = "replay"\nmethod = "cot"\nconcurrency = {options.slots}\n'
        f"max_tokens = {options.max_tokens}\n{prompt}"
        f"[suites.replay]\ndatasets = {json.dumps([f'{name}.jsonl' for name in names])}\n"
    )


def measure(folder, command, url, calls):
    """Seconds, CPU seconds, the megabytes of the largest process, calls, and any one accuracy."""
    variables = os.environ | {"REPLAY_BASE_URL": url, "HF_HUB_OFFLINE": "1", "CI": ""}
    variables |= {"REPLAY_API_KEY": "none", "OPENAI_API_KEY": "none"}
    calls.clear()
    with tempfile.TemporaryFile("w+") as log:
        start = time.monotonic()
        process = subprocess.Popen(
            command.split(), cwd=folder, env=variables, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        log.seek(0)
        printed = log.read()
    if status:
        sys.exit(printed[-2000:])
    accuracy = "".join(re.search(ACCURACY, printed).groups(""))
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, len(calls), accuracy


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solutions", type=Path, help="GSM8K's example_model_solutions.jsonl")
    parser.add_argument("peers", type=Path, help="the virtual environment that holds the peers")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sets", type=int, default=1, help="deal the questions into so many")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--server", help="a real server's URL; it must serve the name 'replay'")
    parser.add_argument("--slots", type=int, default=SLOTS)
    parser.add_argument("--max-tokens", type=int, default=1024)
    options = parser.parse_args()
    rows = list(map(json.loads, options.solutions.read_text().splitlines()[: options.limit]))
    calls, names = [], [f"set{number}" for number in range(options.sets)]
    url, results = options.server or serve(rows, calls), defaultdict(list)
    for in_turn in commands(options, url, names) * options.rounds:
        with tempfile.TemporaryDirectory() as folder:
            lay_out(folder, rows, options, url, names)
            for name, command in in_turn.items():
                results[name].append(measure(folder, command, url, calls))
    if not options.server:
        right = statistics.mean(row[MODEL]["is_correct"] for row in rows)
        least = math.ceil(len(rows) / SLOTS) * LATENCY
        print(f"{len(rows)} questions; published accuracy {right:.4f}; least time {least:.1f} s")
    medians = {
        name: [statistics.median(each[i] for each in rounds) for i in range(4)]
        for name, rounds in results.items()
    }
    print(f"{'':20} seconds  CPU seconds  largest process, MB  calls  of lm-eval's time  accuracy")
    for name, figures in medians.items():
        share = figures[0] / medians["lm-eval"][0]
        accuracy = "" if names[1:] else results[name][0][4]
        row = "{:20} {:7.1f} {:12.1f} {:20.0f} {:6.0f} {:18.2f}  {}"
        print(row.format(name, *figures, share, accuracy))


if __name__ == "__main__":
    main()
