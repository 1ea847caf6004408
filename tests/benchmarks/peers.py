"""ppcv, lm-eval and inspect_ai on one plain GSM8K evaluation, against one replaying endpoint.

The endpoint answers each question with a real model's published solution after a fixed wait, so the
right accuracy and the least possible time are both known. Install the peers in an environment of
their own: `lm-eval[api]`, `inspect_ai` and `openai`.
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
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.benchmarks.commands import verdict

SLOTS = 64
LATENCY = 0.5
MODEL = "175b_verification"
LM_EVAL_TASK = r"""
task: replay
dataset_path: json
dataset_kwargs: {data_files: {test: questions.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: "{{question}}"
doc_to_target: "{{answer}}"
generation_kwargs: {until: ["Question:"], max_gen_toks: 1024}
metric_list: [{metric: exact_match, regexes_to_ignore: [",", "\\$", "\\.$"]}]
filter_list:
  - name: last-number
    filter:
      - {function: regex, group_select: -1, regex_pattern: "(-?[$0-9.,]{2,})|(-?[0-9]+)"}
      - {function: take_first}
"""
INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import match

@task
def replay():
    fields = FieldSpec(input="question", target="answer")
    return Task(dataset=json_dataset("questions.jsonl", fields), scorer=match(numeric=True))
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
        with self.server.slots:
            time.sleep(LATENCY if text else 0)
        message, tokens = {"role": "assistant", "content": text or "Yes"}, 100 if text else 1
        reply = {"id": "r", "object": "chat.completion", "created": 0, "model": "replay"}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        usage = {"prompt_tokens": 80, "completion_tokens": tokens, "total_tokens": 80 + tokens}
        return self.reply(200, reply | {"choices": choices, "usage": usage})


def serve(rows):
    ThreadingHTTPServer.request_queue_size = 512
    server = ThreadingHTTPServer(("127.0.0.1", 0), Replay)
    server.slots = threading.Semaphore(SLOTS)
    server.solutions = [(" ".join(r["question"].split()), r[MODEL]["solution"]) for r in rows]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_address[1]}/v1"


def commands(peers, url):
    """Each harness's program, its arguments, and where its output gives the accuracy."""
    return {
        "ppcv": (
            Path(sys.executable).with_name("ppcv"),
            f"run questions.jsonl --server {url} --model replay --method cot --concurrency {SLOTS}",
            r"(\d+\.\d)%",
        ),
        "lm-eval": (
            peers / "bin/lm_eval",
            "--model local-chat-completions --tasks replay --include_path . --log_samples"
            " --output_path out --apply_chat_template --model_args"
            f" model=replay,base_url={url}/chat/completions,num_concurrent={SLOTS}",
            r"exact_match\|\W*\|\s*(0\.\d+)",
        ),
        "inspect_ai": (
            peers / "bin/inspect",
            "eval replay.py --model openai-api/replay/replay --display plain"
            f" --max-connections {SLOTS}",
            r"\naccuracy\s+(0\.\d+)\s*\n",
        ),
    }


def measure(rows, url, program, arguments, pattern):
    """Seconds, CPU seconds, the megabytes of the largest process, and the accuracy as printed."""
    golds = [
        {"question": row["question"], "answer": row["ground_truth"].rsplit("A: ", 1)[1]}
        for row in rows
    ]
    variables = os.environ | {"REPLAY_BASE_URL": url, "HF_HUB_OFFLINE": "1"}
    variables |= {"REPLAY_API_KEY": "none", "OPENAI_API_KEY": "none"}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        Path(folder, "questions.jsonl").write_text("".join(json.dumps(r) + "\n" for r in golds))
        Path(folder, "replay.yaml").write_text(LM_EVAL_TASK)
        Path(folder, "replay.py").write_text(INSPECT_TASK)
        start, command = time.monotonic(), [program, *arguments.split()]
        process = subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        log.seek(0)
        printed = log.read()
    found = re.search(pattern, printed)
    if status or not found:
        sys.exit(printed[-2000:])
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, found[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solutions", type=Path, help="GSM8K's example_model_solutions.jsonl")
    parser.add_argument("peers", type=Path, help="the virtual environment that holds the peers")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.solutions.read_text().splitlines()]
    url = serve(rows)
    harnesses = commands(options.peers.resolve(), url)
    rounds = [
        {name: measure(rows, url, *command) for name, command in harnesses.items()}
        for _ in range(options.rounds)
    ]
    right = statistics.mean(row[MODEL]["is_correct"] for row in rows)
    least, medians = math.ceil(len(rows) / SLOTS) * LATENCY, {}
    print(f"{len(rows)} questions; published accuracy {right:.4f}; least time {least:.1f} s")
    print(f"{'':11} seconds  CPU seconds  largest process, MB  accuracy")
    for name in harnesses:
        medians[name] = [statistics.median(each[name][i] for each in rounds) for i in range(3)]
        print(
            "{:11} {:7.1f} {:12.1f} {:20.0f}  {}".format(name, *medians[name], rounds[0][name][3])
        )
    print(f"Within 1.4 times the least: {verdict(medians['ppcv'][0] <= 1.4 * least)}")
    is_level = medians["ppcv"][1] <= 1.1 * medians["lm-eval"][1]
    print(f"Within a tenth of lm-eval's CPU: {verdict(is_level)}")


if __name__ == "__main__":
    main()
