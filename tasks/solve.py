"""The stage solve: decode the original question greedily. That response is called the path."""

from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate

from ppcv.core.model.method import COT
from ppcv.core.model.stages import SOLVE
from ppcv.core.model.trace import Trace
from ppcv.core.runtime.context import Context
from ppcv.tasks.responses import as_response
from ppcv.tasks.stage import stage_task


async def solve(trace: Trace, context: Context) -> Trace:
    """Add the greedy response, and any limit on how late in it a critical token may be."""
    settings = context.settings
    path = await context.model.generate(
        context.prompt(trace, 0), max_tokens=settings.max_tokens, variant=0, position=0
    )
    response = as_response(trace, replace(context, method=COT), (), path, branch=0, variant=0)
    fork_limit = None
    # A fork at or after the stated answer would make every branch agree with itself.
    if settings.fork_before_answer and (
        found := context.grader.find_answer(trace.question, response)
    ):
        fork_limit = bisect_right(list(accumulate(map(len, path.tokens))), found.start)
    # Every paraphrase would dispute the tokens that were forced to end the thinking.
    budget = settings.prompts.thinking_budget
    if budget and path.probabilities[budget : budget + 1] == [None]:
        fork_limit = budget if fork_limit is None else min(fork_limit, budget)
    return replace(trace, path=path, fork_limit=fork_limit, responses=(response,))


task = stage_task(SOLVE, solve)
