"""Decode the original question greedily: the path."""

from bisect import bisect_right
from itertools import accumulate

from ppcv.core.job.shard import Shard
from ppcv.core.job.work import Work, for_each_question
from ppcv.core.method.grading import extract
from ppcv.tasks.stage import stage_task


@stage_task
def solve(shard: Shard) -> Shard:
    for_each_question(shard, "solve", _solve)
    return shard


async def _solve(work: Work) -> None:
    path = await work.model("solve").generate(
        work.prompt(0), max_tokens=work.settings.max_tokens, variant=0, position=0
    )
    response = work.add_response("cot", (), path, branch=0, variant=0)
    # A fork at or after the stated answer would make every branch agree with itself.
    if work.settings.fork_before_answer and (
        stated := extract(work.session.grader, work.question, response)
    ):
        token_ends = list(accumulate(map(len, path.tokens)))
        work.changes["fork_limit"] = bisect_right(token_ends, stated.start)
