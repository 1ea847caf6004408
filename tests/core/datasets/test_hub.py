"""The real Hub client against a local stand-in for the Hub, serving a folder of files."""

import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants

from ppcv.core.datasets import BENCHMARKS, load_dataset
from ppcv.core.datasets.hub_files import choose_files
from ppcv.core.model.errors import InputError, PpcvError
from tests.core.datasets.writers import save

COMMIT = "ab" * 20
CARD = """---
configs:
- config_name: socratic
  data_files: [{split: test, path: socratic/test-*}]
- config_name: main
  data_files: [{split: train, path: main/train-*}, {split: test, path: main/test-*}]
---
"""
WRONG = [{"question": "from the wrong file", "answer": "0"}]
OPTIONS = {"text": ["x", "y"], "label": ["1", "2"]}
REPOSITORIES = {
    "openai/gsm8k": {
        "README.md": CARD,
        "main/train-00000-of-00001.parquet": WRONG,
        "main/test-00000-of-00002.parquet": [{"question": "a", "answer": "So.\n#### 1,200"}],
        "main/test-00001-of-00002.parquet": [{"question": "b", "answer": "#### -3"}],
        "socratic/test-00000-of-00001.parquet": WRONG,
    },
    "reasoning-machines/gsm-hard": {"hard.jsonl": [{"input": "a", "code": "", "target": 5.0}]},
    "ChilleD/SVAMP": {
        "data/train-0.parquet": [{"ID": "1", "Body": "a", "Question": "b", "Answer": "51"}],
        "data/test-0.parquet": [{"ID": "2", "Body": "c", "Question": "d", "Answer": "7"}],
    },
    "HuggingFaceH4/MATH-500": {
        "README.md": "No front matter.",
        "test.jsonl": [{"problem": "a", "solution": "b", "answer": "\\pi"}],
    },
    "allenai/ai2_arc": {
        "ARC-Challenge/test-0.parquet": [{"question": "a", "choices": OPTIONS, "answerKey": "2"}],
        "ARC-Challenge/validation-0.parquet": WRONG,
        "ARC-Easy/test-0.parquet": WRONG,
    },
    "HuggingFaceH4/aime_2024": {"data/train-0.parquet": [{"problem": "a", "answer": "025"}]},
    "math-ai/aime25": {"test.jsonl": [{"problem": "a", "answer": 70}]},
}
GOLDS = {
    "gsm8k": ["1200", "-3"],
    "gsm-hard": ["5"],
    "svamp": ["51", "7"],
    "math500": ["\\pi"],
    "arc-challenge": ["2"],
    "aime24": ["25"],
    "aime25": ["70"],
}


class StandInHub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path).removeprefix("/api").removeprefix("/datasets/")
        owner, name, verb, revision, file = [*path.split("/", 4), "", "", "", ""][:5]
        folder = self.server.folder / owner / name
        if name == "gated":
            self.reply(b"", 403, "GatedRepo")
        elif not folder.is_dir():
            self.reply(b"", 404, "RepoNotFound")
        elif revision not in ("", "main", "v1", COMMIT):
            self.reply(b"", 404, "RevisionNotFound")
        elif verb == "resolve":
            self.reply((folder / file).read_bytes())
        elif verb == "tree":
            tree = [
                {"type": "file", "path": file, "size": (folder / file).stat().st_size, "oid": "0"}
                for file in REPOSITORIES[f"{owner}/{name}"]
            ]
            self.reply(json.dumps(tree).encode())
        else:
            self.reply(json.dumps({"id": f"{owner}/{name}", "sha": COMMIT}).encode())

    do_HEAD = do_GET

    def reply(self, body, status=200, error_code=""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("X-Error-Code", error_code)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandInHub) as server:
        server.folder = tmp_path_factory.mktemp("hub")
        for repository, files in REPOSITORIES.items():
            for name, content in files.items():
                path = server.folder / repository / name
                path.parent.mkdir(parents=True, exist_ok=True)
                save(path, content)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def hub(endpoint, tmp_path, monkeypatch):
    def connect_locally(address, *args, **kwargs):
        assert address[0] == "127.0.0.1", f"a request left the stand-in for {address}"
        return connect(address, *args, **kwargs)

    connect = socket.create_connection
    monkeypatch.setattr(socket, "create_connection", connect_locally)
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_loads_with_its_revision(name):
    dataset = load_dataset(name)
    assert (dataset.name, dataset.revision) == (name, COMMIT)
    assert dataset.questions["gold"].to_list() == GOLDS[name]


@pytest.mark.parametrize("source", ["hf:openai/gsm8k", "hf:openai/gsm8k:main:test@v1", "gsm8k@v1"])
def test_any_set_loads_by_its_address(source):
    assert load_dataset(source).questions["gold"].to_list() == GOLDS["gsm8k"]


def test_only_a_set_fetched_before_loads_offline(monkeypatch):
    online = load_dataset("gsm8k")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    offline = load_dataset("gsm8k")
    assert offline.revision == COMMIT
    assert offline.questions.equals(online.questions)
    for source in ("svamp", f"svamp@{COMMIT}", "hf:openai/gsm8k:main:train"):
        with pytest.raises(PpcvError, match=r"Cannot fetch .* give its path"):
            load_dataset(source)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("hf:no/such", "The Hub has no data set no/such"),
        ("hf:some/gated", "is gated"),
        ("gsm8k@v9", "no revision 'v9'"),
        ("hf:allenai/ai2_arc", "several configs.*'ARC-Challenge', 'ARC-Easy'"),
        ("hf:openai/gsm8k:other", "no config 'other'"),
        ("hf:openai/gsm8k::dev", "no split 'dev'.*'train', 'test'"),
    ],
)
def test_a_wrong_address_is_refused(source, words):
    with pytest.raises(InputError, match=words):
        load_dataset(source)


@pytest.mark.parametrize(
    ("files", "configs", "chosen"),
    [
        (["test.csv", "test.parquet", "dataset_infos.json"], [], ["test.parquet"]),
        (["contest.jsonl", "dev/0.jsonl"], [], ["dev/0.jsonl"]),
        (["a.csv", "b.csv"], [{"config_name": "x", "data_files": "b.csv"}], ["b.csv"]),
        (
            ["x/a.csv", "y/b.csv"],
            [
                {"config_name": "x", "data_dir": "x"},
                {"config_name": "y", "data_dir": "y", "default": True},
            ],
            ["y/b.csv"],
        ),
    ],
)
def test_files_are_chosen_by_card_or_path(files, configs, chosen):
    assert choose_files("a/b", files, configs, None, None) == chosen


@pytest.mark.parametrize(
    ("glob", "chosen"),
    [
        ("*.csv", ["a.csv"]),
        ("d/*", ["d/b.csv"]),
        ("d/**", ["d/b.csv", "d/e/c.csv"]),
        *[(glob, ["a.csv", "d/b.csv", "d/e/c.csv"]) for glob in ("**/*.csv", "**.csv")],
    ],
)
def test_only_a_double_star_crosses_folders(glob, chosen):
    files = ["a.csv", "d/b.csv", "d/e/c.csv"]
    assert choose_files("a/b", files, [{"data_files": glob}], None, None) == chosen


def test_a_repository_with_only_a_script_is_refused():
    with pytest.raises(InputError, match="no data file"):
        choose_files("a/b", ["README.md", "loader.py"], [], None, None)
