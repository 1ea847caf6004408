"""The decision rule in SQL, against plain Python, on seeded random grids."""

import math
import random
from itertools import permutations, product
from types import SimpleNamespace

import polars as pl
import pytest

from ppcv.core.model.method import COT, PPCV
from ppcv.core.model.question import Question
from ppcv.core.store.methods import method_rows
from ppcv.core.store.rules import apply_rule, view_of
from ppcv.core.store.tables import frame_of
from ppcv.tasks.methods import METHODS
from ppcv.tasks.responses import top_two_votes
from ppcv.tasks.search import Branch, full_search, pruned_search, spare_cells

GRIDS = 3000
RUN = {"run_id": "run"}
VOTING = METHODS["self-consistency"]


def are_equal(answer, other):
    """Not transitive, as with a tolerance."""
    return None not in (answer, other) and abs(int(answer) - int(other)) <= 1


def random_grid(draws):
    """Few distinct weights and answers, so that ties are common."""
    weights = {v: draws.choice([1, 1, 2, 3]) for v in range(1, draws.randint(1, 4) + 1)}
    answers = draws.choice([["1", "5"], ["1", "2", "3", "7", None], ["1", "5", "9", None, None]])
    cells = product(range(draws.randint(1, 6)), [0, *weights])
    return {cell: draws.choice(answers) for cell in cells}, weights


def best(grid, weights):
    """The winner's branch, answer, consistency and weight, straight from the definition."""
    scores = []
    for branch in sorted({branch for branch, _ in grid}):
        agreeing = [w for v, w in weights.items() if are_equal(grid[branch, 0], grid[branch, v])]
        if grid[branch, 0] is not None:
            scores.append((branch, grid[branch, 0], len(agreeing), sum(agreeing)))
    return max(scores, key=lambda score: score[2:], default=(None,) * 4)


def searched(search, grid, weights):
    branches, seen = [Branch(b) for b, variant in grid if variant == 0], {}
    while cells := search(branches, weights):
        for branch, variant in cells:
            assert (branch, variant) not in seen
            answer = seen[branch, variant] = grid[branch, variant]
            if variant:
                branches[branch].agreements[variant] = are_equal(answer, seen[branch, 0])
            else:
                branches[branch].has_answer = answer is not None
    return seen


def widened_search(branches, weights):
    needed = pruned_search(branches, weights)
    return needed and needed + spare_cells(branches, weights, needed, width=4)


def decided_by_sql(problems, rolled_out):
    rows = {table: [] for table in ("questions", "weights", "candidates", "responses")}
    for number, ((grid, weights), seen) in enumerate(zip(problems, rolled_out, strict=True)):
        key = RUN | {"question_id": f"{number:05}", "method": "ppcv"}
        rows["questions"].append(key | {"is_over_budget": False})
        rows["weights"] += [key | {"variant": v, "weight": w} for v, w in weights.items()]
        rows["candidates"] += [key | {"branch": b} for b, variant in grid if variant == 0]
        rows["responses"] += [
            key | {"branch": b, "variant": v, "answer": a, "agrees": are_equal(a, seen[b, 0])}
            for (b, v), a in seen.items()
        ]
    frames = {table: frame_of(table, own) for table, own in rows.items()}
    frames["methods"] = method_rows([COT, PPCV], "ppcv").with_columns(run_id=pl.lit("run"))
    frames["branch_scores"] = apply_rule("branch_scores", frames)
    return apply_rule("verdicts", frames, [COT, PPCV]).filter(method="ppcv").sort("question_id")


@pytest.fixture(scope="module")
def problems():
    draws = random.Random(0)
    return [random_grid(draws) for _ in range(GRIDS)]


@pytest.mark.parametrize("search", [full_search, pruned_search, widened_search])
def test_every_search_gives_the_winner_of_the_definition(problems, search):
    rolled_out = [searched(search, *problem) for problem in problems]
    verdicts = decided_by_sql(problems, rolled_out)
    found = verdicts["branch", "answer", "consistency", "weight"].rows()
    assert found == [best(*problem) for problem in problems]
    assert "undecided" not in verdicts["outcome"]
    assert not verdicts["is_bound"].any()
    cells, all_cells = sum(map(len, rolled_out)), sum(len(grid) for grid, _ in problems)
    assert (cells < all_cells) == (search is not full_search)


def test_a_question_is_undecided_just_when_skipped_cells_could_change_the_winner(problems):
    draws, rolled_out = random.Random(1), []
    for grid, _ in problems:
        started = {0} | {branch for branch, _ in grid if draws.random() < 0.5}
        kept = [(b, v) for b, v in grid if b in started and (v == 0 or draws.random() < 0.8)]
        rolled_out.append({cell: grid[cell] for cell in kept})
    outcomes = decided_by_sql(problems, rolled_out)["outcome"]
    for (grid, weights), seen, outcome in zip(problems, rolled_out, outcomes, strict=True):
        # Each branch in turn has all the luck, and the others have none.
        winners = set()
        for lucky in [None, *{branch for branch, _ in grid}]:
            unseen = {(b, v): seen.get((b, 0), "1") if b == lucky else None for b, v in grid}
            winners.add(best(unseen | seen, weights)[0])
        assert (outcome == "undecided") == (len(winners) > 1)


def votes_for_leader(poll):
    grader = SimpleNamespace(
        agree=lambda _, answer, other: are_equal(answer, other),
        find_answer=lambda _, answer: answer and SimpleNamespace(with_unit=answer),
    )
    return top_two_votes(grader, Question("q", "?"), poll)[0]


def test_the_lead_that_stops_a_vote_is_that_of_the_winner_in_sql():
    draws, key = random.Random(2), RUN | {"method": VOTING.name}
    polls = [draws.choices(["1", "2", "3", "7", None], k=draws.randint(1, 9)) for _ in range(500)]
    rows = {"responses": [], "equal_answers": []}
    for number, poll in enumerate(polls):
        own = key | {"question_id": str(number)}
        rows["responses"] += [
            own | {"branch": branch, "variant": 0, "answer": a} for branch, a in enumerate(poll)
        ]
        rows["equal_answers"] += [
            own | {"answer": a, "other_answer": b}
            for a, b in permutations(set(poll), 2)
            if are_equal(a, b)
        ]
    frames = {table: frame_of(table, own) for table, own in rows.items()}
    frames["methods"] = method_rows([COT, VOTING], VOTING.name).with_columns(run_id=pl.lit("run"))
    shares = dict(view_of("votes", frames).filter("is_winner")["question_id", "share"].rows())
    leads = {str(n): votes_for_leader(poll) / len(poll) for n, poll in enumerate(polls)}
    assert shares == pytest.approx({question: share for question, share in leads.items() if share})


def test_less_similar_paraphrases_weigh_more():
    rows = [
        RUN | {"question_id": "q", "variant": variant, "similarity": similarity}
        for variant, similarity in [(1, 0.9), (2, 0.4), (None, None)]
    ]
    frames = {"paraphrases": frame_of("paraphrases", rows)}
    weights = apply_rule("weights", frames, weight_lambda=2)
    heavier = round(1e9 / (1 + math.exp(-1)))
    assert weights["variant", "weight"].rows() == [(1, 10**9 - heavier), (2, heavier)]


def test_equal_deltas_go_to_the_earlier_position():
    key = RUN | {"question_id": "q"}
    calls, tokens = [], []
    for variant, mismatch in [(1, 2), (2, 1)]:
        attempt = {"attempt_id": f"00000000-0000-0000-0000-00000000000{variant}"}
        calls.append(key | attempt | {"stage": "probe", "operation": "score", "variant": variant})
        for position in range(3):
            own = {"token_index": position, "token_id": 1, "token": "a", "probability": 0.25}
            top = (2, "b", 0.5) if position == mismatch else (1, "a", 0.25)
            names = ("top_token_id", "top_token", "top_probability")
            tokens.append(attempt | own | dict(zip(names, top, strict=True)))
    rows = {"questions": [key], "calls": calls, "tokens": tokens}
    frames = {table: frame_of(table, own) for table, own in rows.items()}
    forks = apply_rule("forks", frames, critical_tokens=3)
    assert forks["rank", "position", "variant"].rows() == [(0, 1, 2), (1, 2, 1)]
