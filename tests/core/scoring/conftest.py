import json

import pytest

from tests.core.scoring.scripted import Judge, saying


@pytest.fixture
def ask(ppcv):
    def run(query):
        outcome = ppcv("sql", query, "--format", "json")
        assert outcome.code == 0, outcome.err
        return [tuple(row.values()) for row in json.loads(outcome.out)]

    return run


@pytest.fixture
def verdicts(ask):
    latest = "(select arg_max(run_id, started_at) from runs)"
    query = (
        f"select verdict from method_answers where run_id = {latest} order by question_id, method"
    )
    return lambda: [verdict for (verdict,) in ask(query)]


@pytest.fixture
def judge(folder):
    with saying(judging := Judge()) as server:
        (folder / "ppcv.toml").write_text(f'kind = "judged"\n[grader]\nserver = "{server.url}"\n')
        yield judging
