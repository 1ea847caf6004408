"""When the voting methods stop, and what they count."""

import math
from dataclasses import replace
from itertools import cycle

import pytest
from scipy.stats import beta

from ppcv.core.engines.protocol import Reply
from ppcv.core.model.settings import Settings
from ppcv.tasks import baselines, candidates, decide, paraphrase, probe, rollout, solve
from ppcv.tasks.methods.sampling import votes_until_safe
from tests.tasks.conftest import NEW


@pytest.fixture
def answer(models, monkeypatch):
    """Make each call from here on state the next of these answers, or (answer, probability)."""
    tokenizer = models.solver.tokenizer

    def arrange(*answers):
        turns = cycle(each if isinstance(each, tuple) else (each, 0.5) for each in answers)

        async def generate(*_, **__):
            stated, probability = next(turns)
            ids = [*tokenizer.encode(f" The answer is {stated}."), tokenizer.eos_token_id]
            return Reply(ids, [probability] * len(ids), "eos")

        monkeypatch.setattr(models.solver.engine, "generate", generate)

    return arrange


def chosen(rows, method):
    return rows["verdicts"].filter(method=method)["answer"].item()


def test_the_stopping_rule_is_the_beta_criterion():
    for leader in range(25):
        for second in range(leader + 1):
            more = next(n for n in range(99) if beta.sf(0.5, leader + n + 1, second + 1) >= 0.95)
            assert votes_until_safe(leader, second) == more


@pytest.mark.parametrize(
    ("answers", "drawn"),
    [([7], 4), (["1/2", 0.5], 4), ([3, *[7] * 9], 7), ([3, 7], 40)],
)
def test_adaptive_sampling_stops_once_the_leader_is_safe(take, answer, answers, drawn):
    answer(*answers)
    assert len(take(NEW, baselines, method="adaptive-consistency").responses) == drawn


def test_a_sure_response_outweighs_two_unsure_ones(take, answer):
    solved = take(NEW, solve)
    answer((3, 0.3), (3, 0.4), (7, 0.8))
    options = {"method": "weighted-vote", "baseline": "self-consistency", "samples": 3}
    rows = take(solved, baselines, decide, **options)
    assert (chosen(rows, "weighted-vote"), chosen(rows, "self-consistency")) == ("7", "3")
    weighed = rows["responses"].filter(method="weighted-vote")["probability"]
    assert weighed.to_list() == pytest.approx([0.3, 0.4, 0.8])


def test_sampling_across_paraphrases_takes_the_wordings_in_turn(take):
    trace = take(NEW, paraphrase, baselines, method="paraphrase-sampling", samples=5)
    assert [response.variant for response in trace.responses] == [0, 1, 2, 0, 1]


def test_ppcv_vote_does_not_probe_where_the_wordings_agree(take, answer):
    reworded = take(NEW, paraphrase)
    answer(7)
    rows = take(reworded, solve, baselines, decide, method="ppcv-vote")
    assert rows["calls"].filter(stage="ppcv-vote")["operation"].to_list() == ["generate"] * 2
    assert chosen(rows, "ppcv-vote") == "7"


def test_ppcv_vote_branches_at_the_critical_token_until_an_answer_leads_by_two(take, answer):
    solved = take(NEW, paraphrase, solve)
    [fork] = take(solved, probe).forks
    answer(1, 2, 2, 3, 2)
    rows = take(solved, baselines, decide, method="ppcv-vote", top_k=9)
    assert set(rows["candidates"]["position"]) == {fork.position}
    cells = rows["responses"].filter(method="ppcv-vote")["branch", "variant", "answer"].rows()
    assert cells[1:] == [(0, 1, "1"), (0, 2, "2"), (1, 0, "2"), (2, 1, "3"), (3, 2, "2")]
    assert chosen(rows, "ppcv-vote") == "2"


def test_the_authors_preset_gives_way_to_the_users_settings():
    own = {"math": {"template": "{question}"}}
    settings = Settings(preset="authors", paraphrases=2, prompts=own)
    assert (settings.paraphrases, settings.prompts.math.template) == (2, "{question}")
    assert (settings.tie_weights, settings.fork_when_stable) == ("authors", True)
    assert "parentheses" in settings.prompts.choice.template
    assert Settings(**settings.model_dump(mode="json")) == settings


def test_the_authors_weights_take_the_exponential_twice(take):
    trace = take(NEW, paraphrase, tie_weights="authors")
    scores = [
        math.exp(math.exp(-2 * each.similarity)) for each in trace.paraphrases if each.variant
    ]
    expected = [1e9 * score / sum(scores) for score in scores]
    assert [each.weight for each in trace.weights] == pytest.approx(expected, abs=1)


@pytest.mark.parametrize(("fork_when_stable", "positions"), [(False, set()), (True, {0})])
def test_with_no_disputed_token_the_authors_branch_at_the_first(take, fork_when_stable, positions):
    undisputed = replace(take(NEW, paraphrase, solve, probe), forks=())
    trace = take(undisputed, candidates, rollout, fork_when_stable=fork_when_stable)
    assert {candidate.position for candidate in trace.candidates} == positions
