"""Take K tokens at the critical position under the original question: one for each branch."""

from collections.abc import Sequence
from dataclasses import replace

from ppcv.core.model.stages import CANDIDATES
from ppcv.core.model.trace import Candidate, Trace
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.context import Context
from ppcv.tasks.stage import stage_task


async def candidates(trace: Trace, context: Context) -> Trace:
    """Add a branch for each likely token at the critical positions."""
    positions = [fork.position for fork in trace.forks]
    if context.settings.fork_when_stable and trace.paraphrase_variants and not positions:
        positions = [0]
    return await add_candidates(trace, context, positions)


async def add_candidates(trace: Trace, context: Context, positions: Sequence[int]) -> Trace:
    """Add `top_k` branches at each position, numbered in the order of the positions."""
    settings, path = context.settings, trace.solved_path
    model, prompt = context.model.cached_as(CANDIDATES), context.prompt(trace, 0)
    tops = await together(
        model.top_tokens(
            prompt, tuple(path.token_ids[:at]), count=settings.top_k, variant=0, position=at
        )
        for at in positions
    )
    added: list[Candidate] = []
    for position, top in zip(positions, tops, strict=True):
        own = (path.token_ids[position], path.tokens[position], path.probabilities[position])
        others = [
            (token_id, token, p)
            for token_id, token, p in zip(top.token_ids, top.tokens, top.probabilities, strict=True)
            if token_id != own[0] and (p is None or p >= settings.min_candidate_probability)
        ]
        for rank, choice in enumerate([own, *others][: settings.top_k]):
            added.append(Candidate(context.method.name, len(added), position, rank, *choice))
    return replace(trace, candidates=(*trace.candidates, *added))


task = stage_task(CANDIDATES, candidates)
