import pytest

from tests.conftest import write_questions

LIGHT = {"paraphrases": 2, "top_k": 3, "max_tokens": 64}


@pytest.fixture
def run_job(server, folder):
    """Evaluate six simulated questions, or another file, lightly. Settings may be overridden."""
    from ppcv.flows import evaluate

    file = write_questions(folder / "questions.jsonl", 6)

    def run(dataset=file, **settings):
        server.requests.clear()
        return evaluate(dataset, **{"server": server.url, **LIGHT, **settings})

    return run
