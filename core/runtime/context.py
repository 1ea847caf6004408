"""All that a step is given beside its trace, and how steps are taken on a shard."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from ppcv.core.engines.protocol import Prompt
from ppcv.core.model.errors import QuestionError
from ppcv.core.model.method import PPCV, Method
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import Stage
from ppcv.core.model.trace import Failure, Trace
from ppcv.core.runtime.calls import CachedModel
from ppcv.core.runtime.concurrency import LeftForLater, together
from ppcv.core.runtime.plan import Plan
from ppcv.core.runtime.prompts import solve_prompt
from ppcv.core.runtime.shard import Shard
from ppcv.core.runtime.threads import SideThreads
from ppcv.core.scoring import Grader

Step = Callable[[Trace, "Context"], Awaitable[Trace]]


@dataclass(frozen=True)
class Context:
    plan: Plan
    # The model under test or, in the stage paraphrase, the one that writes paraphrases.
    model: CachedModel
    grader: Grader
    grading: SideThreads
    judging: SideThreads
    # Those rendered so far, by question id and variant.
    prompts: dict[tuple[str, int], Prompt]
    # Whose candidates and responses the step makes.
    method: Method = PPCV

    @property
    def settings(self) -> Settings:
        return self.plan.settings

    def prompt(self, trace: Trace, variant: int) -> Prompt:
        key = (trace.question.question_id, variant)
        if key not in self.prompts:
            settings, wording = self.settings, trace.wordings[variant]
            self.prompts[key] = solve_prompt(
                self.model.tokenizer, settings.prompts, trace.question, wording, settings.stop
            )
        return self.prompts[key]

    def peeking(self) -> "Context":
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
    session = shard.session

    async def take(trace: Trace) -> Trace | None:
        await session.take_turn_to_start()
        model = CachedModel(session, shard, trace.question.key, stage, stage.name, [])
        helpers = (session.grader, session.grading, session.judging, shard.prompts)
        try:
            return await Context(shard.plan, model, *helpers).take(step, trace)
        except LeftForLater:
            if session.dry_counts:
                session.dry_counts[stage.name]["stopped"] += 1
            return None
        finally:
            session.progress.advance(stage, trace.question.key)

    return [trace for trace in session.run(together(map(take, shard.traces))) if trace]
