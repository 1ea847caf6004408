"""A mistake gets one message with its remedy, and costs nothing that is stored."""

import socket

import pytest

from tests.conftest import write_questions


@pytest.fixture
def closed_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_mistakes(ppcv, server, folder, closed_port):
    write_questions(folder / "q.jsonl", 1)
    (folder / "empty").mkdir()
    (folder / "typo.toml").write_text("topk = 3\n")
    (folder / "broken.toml").write_text("top_k = \n")
    (folder / "notes.txt").write_text("Not a database, but worth keeping.\n" * 500)
    served = ("--server", server.url)
    assert ppcv("run", "q.jsonl", *served, "--method", "cot").code == 0
    stored = ppcv("export", "final_answers").out
    mistakes = [
        (2, ("run", "missing.csv"), "missing.csv"),
        (1, ("run", "q.jsonl", "--server", f"http://127.0.0.1:{closed_port}"), "--server"),
        (2, ("run", "q.jsonl", "--server", "localhost:8080"), "such as http://localhost:8080"),
        (2, ("run", "q.jsonl", "--server", "http://a..b"), "such as http://localhost:8080"),
        (2, ("run", "q.jsonl", *served, "--model", "other/model"), "other/model"),
        (2, ("run", "q.jsonl", "--model", "empty"), "--model"),
        (2, ("run", "q.jsonl", "--top-k", "0"), "'top_k': should be greater than or equal to 1"),
        (2, ("run", "q.jsonl", "--search", "deep"), "'pruned' or 'full'"),
        (2, ("run", "q.jsonl", "--baseline", "luck"), "self-consistency"),
        (2, ("run", "q.jsonl", "--config", "typo.toml"), "Did you mean 'top_k'?"),
        (2, ("run", "q.jsonl", "--config", "broken.toml"), "line 1"),
        (2, ("run", "q.jsonl", *served, "--db", "notes.txt"), "--db"),
        (2, ("ask", " ", *served), "question"),
        (2, ("show", "yesterday", "box-1"), "ppcv runs"),
        (2, ("show", "latest", "box-2"), "List them"),
        (2, ("runs", "--db", "elsewhere.duckdb"), "elsewhere.duckdb"),
        (2, ("sql", "select * from answers"), "final_answers"),
        (2, ("export", "answers"), "final_answers"),
    ]
    for code, arguments, remedy in mistakes:
        outcome = ppcv(*arguments)
        errors = [line for line in outcome.err.splitlines() if line.startswith("Error: ")]
        assert (outcome.code, outcome.out, len(errors)) == (code, "", 1), outcome
        assert remedy in outcome.err
    assert ppcv("export", "final_answers").out == stored
    assert (folder / "notes.txt").read_text().startswith("Not a database")
    assert not (folder / "elsewhere.duckdb").exists()
