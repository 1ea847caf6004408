"""All that a step is given beside its trace, and how steps are taken on a shard."""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace

from ppcv.core.engines.protocol import Prompt
from ppcv.core.model.errors import QuestionError
from ppcv.core.model.method import PPCV, Method
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import Stage
from ppcv.core.model.trace import Failure, Trace
from ppcv.core.runtime.calls import CachedModel
from ppcv.core.runtime.concurrency import LeftForLater, together
from ppcv.core.runtime.models import role_of
from ppcv.core.runtime.plan import Plan
from ppcv.core.runtime.prompts import solve_prompt
from ppcv.core.runtime.shard import Shard
from ppcv.core.runtime.threads import SideThreads
from ppcv.core.scoring import Grader

Step = Callable[[Trace, "Context"], Awaitable[Trace]]


@dataclass(frozen=True)
class Context:
    """What a step may use: its run's plan, a cached model, the grader and side threads."""

    plan: Plan
    # The model under test or, in the stages paraphrase and grade, the one that does that work.
    model: CachedModel
    grader: Grader
    grading: SideThreads
    judging: SideThreads
    # Those rendered so far, by run id, question id and variant.
    prompts: dict[tuple[str, str, int], Prompt]
    # Whose candidates and responses the step makes.
    method: Method = PPCV

    @property
    def settings(self) -> Settings:
        return self.plan.settings

    def prompt(self, trace: Trace, variant: int) -> Prompt:
        """The prompt for one wording of the question. Variant 0 is the original."""
        key = (self.plan.run_id, trace.question.question_id, variant)
        if key not in self.prompts:
            settings, wording = self.settings, trace.wordings[variant]
            self.prompts[key] = solve_prompt(
                self.model.tokenizer, settings.prompts, trace.question, wording, settings.stop
            )
        return self.prompts[key]

    def peeking(self) -> "Context":
        """A copy whose model only reads the cache, and raises LeftForLater on a miss."""
        return replace(self, model=replace(self.model, is_peeking=True))

    async def take(self, step: Step, trace: Trace, method: Method | None = None) -> Trace:
        """The trace after a step of the stage or of one method, with its calls or its failure."""
        stage, name = self.model.stage, method.name if method else None
        failed = {failure.stage for failure in trace.failures}
        if any(needed.name in failed for needed in (method or stage).needs):
            return trace
        model = replace(self.model, charged_to=name or stage.name, calls=[])
        try:
            trace = await step(trace, replace(self, model=model, method=method or self.method))
        except QuestionError as error:
            trace = replace(
                trace, failures=(*trace.failures, Failure(stage.name, name, str(error)))
            )
        return replace(trace, calls=(*trace.calls, *model.calls))


def take_step(shard: Shard, stage: Stage, step: Step) -> list[Trace]:
    """Run a step on all the shard's traces at once. Those left for later drop out."""
    session, grader, role = shard.session, shard.grader, role_of(stage)
    models = {
        run_id: session.models.for_role(role, plan.settings) for run_id, plan in shard.plans.items()
    }

    async def take(trace: Trace) -> Trace | None:
        plan, key = shard.plans[trace.run_id], trace.question.key
        cache = (session, shard, plan.run_id, key, models[plan.run_id], plan.model_ids[role])
        model = CachedModel(*cache, stage, stage.name, [])
        context = Context(plan, model, grader, session.grading, session.judging, shard.prompts)
        is_first = stage == plan.stages[0]
        try:
            async with session.admit(plan.run_id, shard.number) if is_first else nullcontext():
                if plan.settings.server:
                    await session.wait_for_turn()
                return await context.take(step, trace)
        except LeftForLater:
            if session.dry_counts:
                session.dry_counts[stage.name]["stopped"] += 1
            return None
        finally:
            session.progress.note_finished(stage, (plan.run_id, key))

    return [trace for trace in session.run(together(map(take, shard.traces))) if trace]
