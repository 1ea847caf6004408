import pytest

from tests.standins import SimulatedModel, StandIn, smol_tokenizer


@pytest.fixture
def server(folder):
    with StandIn(SimulatedModel(smol_tokenizer())) as stand_in:
        yield stand_in


def named(outcome, verdict):
    lines = (line.split(None, 1) for line in outcome.out.splitlines() if line.startswith("  "))
    return dict(rest.split(": ", 1) for first, rest in lines if first == verdict)


@pytest.mark.parametrize("suffix", ["", "/v1"])
def test_a_sound_server_passes_every_check(ppcv, server, folder, suffix):
    outcome = ppcv("doctor", "--server", server.url + suffix)
    assert outcome.code == 0
    assert list(named(outcome, "ok")) == [
        *("reachable", "key accepted", "model", "context", "tokenizer", "prefill logprobs"),
        *("top logprobs", "database", "embedding model", "judge"),
    ]
    assert not list(folder.iterdir())


def test_every_failure_names_its_remedy(ppcv, server, folder):
    server.prefill_logprobs, server.max_top_tokens, server.max_total_tokens = False, 5, 512
    (folder / "notes.txt").write_text("no database")
    outcome = ppcv("doctor", "--server", server.url, "--model", "other/model", "--db", "notes.txt")
    assert outcome.code == 1
    remedies = {
        "model": "--model",
        "context": "--max-total-tokens",
        "prefill logprobs": "--enable-prefill-logprobs",
        "top logprobs": "--max-top-n-tokens 10",
        "database": "--db",
    }
    failures = named(outcome, "FAIL")
    assert list(failures) == list(remedies)
    assert all(remedies[name] in detail for name, detail in failures.items())


def test_llama_cpp_without_a_tokenizer_is_told_what_it_misses_once(ppcv, folder):
    with StandIn(SimulatedModel(smol_tokenizer()), kind="llama.cpp", model_id="m.gguf") as server:
        outcome = ppcv("doctor", "--server", server.url)
    assert "--tokenizer" in named(outcome, "ok")["reachable"]
    assert list(named(outcome, "FAIL")) == ["methods"]


def test_the_paraphraser_is_checked_too(ppcv, server, folder):
    with StandIn(server.backend, api_key="secret") as other:
        (folder / "ppcv.toml").write_text(f'[paraphraser]\nserver = "{other.url}"')
        outcome = ppcv("doctor", "--server", server.url)
    assert outcome.code == 1
    assert other.url in named(outcome, "FAIL")["key accepted"]


def test_no_server_and_no_torch_is_a_failure(ppcv, folder, monkeypatch):
    monkeypatch.setattr("ppcv.cli.servers.find_spec", lambda name: None)
    outcome = ppcv("doctor", "--method", "cot")
    assert outcome.code == 1
    assert "`local`" in named(outcome, "FAIL")["embedded engine"]
