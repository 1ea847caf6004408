"""Take K tokens at the critical position under the original question: one for each branch."""

from collections.abc import Sequence

from ppcv.core.job.shard import Shard
from ppcv.core.job.work import Work, for_each_question, together
from ppcv.core.store.tables import Row
from ppcv.tasks.stage import stage_task


@stage_task
def candidates(shard: Shard) -> Shard:
    for_each_question(shard, "candidates", _at_critical_positions)
    return shard


async def _at_critical_positions(work: Work) -> None:
    await add_candidates(work, "ppcv", [fork["position"] for fork in work.rows("forks")])


async def add_candidates(work: Work, method: str, positions: Sequence[int]) -> list[Row]:
    """Branches of several positions are pooled, and numbered in the order of the positions."""
    found = await together(_candidates_at(work, position) for position in positions)
    pooled = [candidate for at_position in found for candidate in at_position]
    return [
        work.add("candidates", method=method, branch=branch, **candidate)
        for branch, candidate in enumerate(pooled)
    ]


async def _candidates_at(work: Work, position: int) -> list[Row]:
    settings, path = work.settings, work.path
    own = (path.token_ids[position], path.tokens[position], path.probabilities[position])
    top = await work.model("candidates").top_tokens(
        work.prompt(0),
        tuple(path.token_ids[:position]),
        count=settings.top_k,
        variant=0,
        position=position,
    )
    others = [
        (token_id, token, p)
        for token_id, token, p in zip(top.token_ids, top.tokens, top.probabilities, strict=True)
        if token_id != own[0] and (p or 0) >= settings.min_candidate_probability
    ]
    return [
        {"position": position, "rank": rank, "token_id": token_id, "token": token, "probability": p}
        for rank, (token_id, token, p) in enumerate([own, *others][: settings.top_k])
    ]
