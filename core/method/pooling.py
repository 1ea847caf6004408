"""ppcv-vote: one vote over the wordings' greedy answers and, where they differ, over branches."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

from ppcv.core.method.grid import add_candidates, roll_out
from ppcv.core.method.probing import probe
from ppcv.core.method.responses import lead, solve_wordings
from ppcv.core.model.trace import Candidate, Response, Trace
from ppcv.core.runtime.concurrency import together

if TYPE_CHECKING:
    from ppcv.core.runtime.context import Context

# An answer that leads by so many votes is taken.
_MARGIN = 2


async def pool_wordings_and_branches(trace: Trace, context: Context) -> Trace:
    async def votes_lacking(ballots: Sequence[Response]) -> int:
        first, second = await context.grading.run(lead, context.grader, trace.question, ballots)
        return max(0, _MARGIN - first + second)

    ballots = list((await solve_wordings(trace, context)).responses[len(trace.responses) :])
    count = await votes_lacking(ballots)
    if count and trace.paraphrase_variants and context.settings.top_k > 1:
        forks = (await context.with_forks(await probe(trace, context))).forks
        trace = await add_candidates(trace, context, [fork.position for fork in forks])
        cells = _diagonal(trace.candidates_of(context.method.name), trace)
        while wave := cells[:count]:
            ballots += await together(roll_out(trace, context, *cell) for cell in wave)
            cells, count = cells[count:], await votes_lacking(ballots)
    return trace.with_responses(ballots)


def _diagonal(candidates: Sequence[Candidate], trace: Trace) -> list[tuple[Candidate, int]]:
    """Each new branch under the next wording. A branch's cells mostly repeat one another."""
    others = sorted((each for each in candidates if each.rank), key=lambda each: each.rank)
    return list(zip(others, cycle(trace.wordings), strict=False))
