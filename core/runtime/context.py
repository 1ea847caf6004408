"""All that a step is given beside its trace, and how steps are taken on a shard."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from ppcv.core.answers import Grader
from ppcv.core.engines.protocol import Prompt
from ppcv.core.method.methods import PPCV, Method
from ppcv.core.model.errors import QuestionError
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import Stage
from ppcv.core.model.trace import Failure, Trace
from ppcv.core.runtime.calls import CachedModel
from ppcv.core.runtime.concurrency import LeftForLater, together
from ppcv.core.runtime.prompts import solve_prompt
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.shard import Shard
from ppcv.core.runtime.threads import SideThreads
from ppcv.core.store.traces import with_forks

Step = Callable[[Trace, "Context"], Awaitable[Trace]]


@dataclass(frozen=True)
class Context:
    settings: Settings
    # The model under test or, in the stage paraphrase, the one that writes paraphrases.
    model: CachedModel
    grader: Grader
    grading: SideThreads
    embedding: SideThreads
    judging: SideThreads
    # Those rendered so far, by question id and variant.
    prompts: dict[tuple[str, int], Prompt]
    # Whose candidates and responses the step makes.
    method: Method = PPCV

    def prompt(self, trace: Trace, variant: int) -> Prompt:
        key = (trace.question.question_id, variant)
        if key not in self.prompts:
            self.prompts[key] = solve_prompt(
                self.model.tokenizer, self.settings.prompts, trace.question, trace.wordings[variant]
            )
        return self.prompts[key]

    def off_the_record(self) -> "Context":
        """For guesses, whose calls are no part of the trace."""
        return replace(self, model=replace(self.model, charged_to=None))

    async def with_forks(self, probed: Trace) -> Trace:
        """For a method that probes only some questions. The stage probe does a shard's at once."""
        own = replace(probed, calls=tuple(self.model.calls))
        [found] = await self.grading.run(with_forks, [own], self.settings)
        return found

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


def take_step(session: Session, shard: Shard, stage: Stage, step: Step) -> list[Trace]:
    """Run a step on all the shard's traces at once. Those left for later drop out."""

    async def take(trace: Trace) -> Trace | None:
        await session.take_turn_to_start()
        model = CachedModel(session, shard, trace.question.key, stage, stage.name, [])
        helpers = (
            session.grader,
            session.grading,
            session.embedding,
            session.judging,
            shard.prompts,
        )
        try:
            return await Context(shard.plan.settings, model, *helpers).take(step, trace)
        except LeftForLater:
            return None
        finally:
            session.progress.advance(stage, trace.question.key)

    return [trace for trace in session.run(together(map(take, shard.traces))) if trace]
