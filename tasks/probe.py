"""Teacher-force the path after each paraphrase, and let SQL find the critical token."""

from collections import defaultdict

import polars as pl

from ppcv.core.job.shard import Shard
from ppcv.core.job.work import Work, for_each_question, together
from ppcv.core.store.attempts import Attempt, attempt_frames
from ppcv.tasks.stage import stage_task

# Servers compute in half precision, so a bound on a probability is given this much slack.
ROUNDING_MARGIN = 0.04
_VISITS_PER_WAVE = 3


@stage_task
def probe(shard: Shard) -> Shard:
    for_each_question(shard, "probe", _probe)
    used = shard.frames["calls"].filter(stage="probe")["attempt_id"].unique()
    tokens = attempt_frames(shard.attempts[attempt_id] for attempt_id in used)["tokens"]
    forks = shard.apply_rule("forks", tokens=tokens)
    shard.frames["forks"] = forks.filter(pl.col("rank") < shard.plan.settings.critical_tokens)
    return shard


async def _probe(work: Work) -> None:
    path, variants = tuple(work.path.token_ids), work.paraphrase_variants
    model = work.model("probe")
    scores = await together(model.score(work.prompt(v), path, variant=v) for v in variants)
    if any(score.top_token_ids is None for score in scores):
        await _visit_fragile_positions(work, dict(zip(variants, scores, strict=True)))


async def _visit_fragile_positions(work: Work, scores: dict[int, Attempt]) -> None:
    """Ask for the top-1 token wherever it could matter, on an engine that scores without it.

    Another token has probability at most 1 - p, so delta is at most 1 - 2p. Visiting in rising p,
    nothing is left to find once that bound cannot beat the deltas in hand.
    """
    path, model = tuple(work.path.token_ids), work.model("probe")
    [question] = work.rows("questions")
    unvisited = sorted(
        (probability, position, variant)
        for variant, score in scores.items()
        for position, probability in enumerate(score.probabilities[: question["fork_limit"]])
        if probability is not None
    )
    deltas: dict[int, float] = defaultdict(float)
    while True:
        best = sorted(deltas.values(), reverse=True)[work.settings.critical_tokens - 1 :]
        to_beat = best[0] if best else 0
        wave, unvisited = unvisited[:_VISITS_PER_WAVE], unvisited[_VISITS_PER_WAVE:]
        wave = [visit for visit in wave if 1 - 2 * visit[0] + ROUNDING_MARGIN >= to_beat]
        if not wave:
            return
        tops = await together(
            model.top_tokens(work.prompt(v), path[:at], count=1, variant=v, position=at)
            for _, at, v in wave
        )
        for (expected, position, _), top in zip(wave, tops, strict=True):
            if top.token_ids[0] != path[position] and top.probabilities[0] is not None:
                deltas[position] = max(deltas[position], top.probabilities[0] - expected)
