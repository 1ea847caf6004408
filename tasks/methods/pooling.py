"""ppcv-vote: one vote over the wordings' greedy answers and, where they differ, over branches."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

from ppcv.core.model.trace import Candidate, Response, Trace
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.context import Context
from ppcv.core.store.traces import with_forks
from ppcv.tasks.candidates import add_candidates
from ppcv.tasks.probe import probe
from ppcv.tasks.responses import solve_wordings, top_two_votes
from ppcv.tasks.rollout import roll_out

# Voting stops once an answer leads by this many votes.
_MARGIN = 2


async def pool_wordings_and_branches(trace: Trace, context: Context) -> Trace:
    """Add each wording's greedy response, then rollouts until one answer leads by the margin."""

    async def votes_lacking(ballots: Sequence[Response]) -> int:
        """How many more votes the leading answer needs."""
        first, second = await context.grading.run(
            top_two_votes, context.grader, trace.question, ballots
        )
        return max(0, _MARGIN - first + second)

    ballots = list((await solve_wordings(trace, context)).responses[len(trace.responses) :])
    count = await votes_lacking(ballots)
    if count and trace.paraphrase_variants and context.settings.top_k > 1:
        probed = replace(await probe(trace, context), calls=tuple(context.model.calls))
        [forked] = await context.grading.run(with_forks, [probed], context.settings)
        trace = await add_candidates(trace, context, [fork.position for fork in forked.forks])
        cells = _diagonal(trace.candidates_of(context.method.name), trace)
        while wave := cells[:count]:
            ballots += await together(roll_out(trace, context, *cell) for cell in wave)
            cells, count = cells[count:], await votes_lacking(ballots)
    return trace.with_responses(ballots)


def _diagonal(candidates: Sequence[Candidate], trace: Trace) -> list[tuple[Candidate, int]]:
    """Pair each new branch with one wording, in turn, since a branch's wordings mostly agree."""
    others = sorted((each for each in candidates if each.rank), key=lambda each: each.rank)
    return list(zip(others, cycle(trace.wordings), strict=False))
