"""Take K tokens at the critical position under the original question: one for each branch."""

from ppcv.core.method.grid import add_candidates
from ppcv.core.model.stages import CANDIDATES
from ppcv.core.model.trace import Trace
from ppcv.core.runtime.context import Context
from ppcv.tasks.stage import stage_task


async def candidates(trace: Trace, context: Context) -> Trace:
    positions = [fork.position for fork in trace.forks]
    if context.settings.fork_when_stable and trace.paraphrase_variants and not positions:
        positions = [0]
    return await add_candidates(trace, context, positions)


task = stage_task(CANDIDATES, candidates)
