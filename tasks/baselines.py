"""Let each method that generates responses of its own do so, side by side."""

from dataclasses import replace

from ppcv.core.model.stages import BASELINES
from ppcv.core.model.trace import Trace
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.context import Context
from ppcv.tasks.stage import stage_task


async def baselines(trace: Trace, context: Context) -> Trace:
    """Take each method's own step on the trace, and merge what they add."""
    methods = context.plan.methods
    joined = trace
    for grown in await together(context.take(m.generate, trace, m) for m in methods if m.generate):
        joined = replace(
            joined,
            candidates=joined.candidates + grown.candidates[len(trace.candidates) :],
            responses=joined.responses + grown.responses[len(trace.responses) :],
            calls=joined.calls + grown.calls[len(trace.calls) :],
            failures=joined.failures + grown.failures[len(trace.failures) :],
            is_over_budget=joined.is_over_budget or grown.is_over_budget,
        )
    return joined


task = stage_task(BASELINES, baselines)
