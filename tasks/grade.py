"""The stage grade: ask the grader model about each response. The stage decide reads its replies."""

from dataclasses import replace

from ppcv.core.model.errors import QuestionError
from ppcv.core.model.question import GoldQuestion
from ppcv.core.model.stages import GRADE
from ppcv.core.model.trace import Failure, Response, Trace
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.context import Context, take_step
from ppcv.core.runtime.prompts import as_messages
from ppcv.core.runtime.shard import Shard
from ppcv.core.scoring.judged import as_judgement
from ppcv.core.store.questions import golds_by_id
from ppcv.tasks.stage import shard_task


def grade(shard: Shard) -> Shard:
    """Add the grader model's reply to each of the shard's responses that needs one."""
    golds = golds_by_id(shard.rows["questions"])
    shard.traces = take_step(
        shard, GRADE, lambda trace, context: add_judgements(trace, context, golds[trace.id])
    )
    return shard


async def add_judgements(trace: Trace, context: Context, asked: GoldQuestion) -> Trace:
    """The trace with the grader model's reply on each response that needs one."""
    settings, model = context.settings.grader, context.model
    # A rerun starts from its parent's trace, so the parent's judging is dropped first.
    calls = tuple(call for call in trace.calls if call.stage != GRADE.name)
    failures = [failure for failure in trace.failures if failure.stage != GRADE.name]

    async def judge(response: Response) -> Response:
        response = replace(response, judgement=None, judged_gold=None)
        if not (settings and (chat := context.grader.grading_chat(asked, response))):
            return response
        try:
            reply = await model.generate(
                model.tokenizer.chat_prompt(as_messages(chat)),
                max_tokens=settings.max_tokens,
                branch=response.branch,
                variant=response.variant,
            )
        except QuestionError as error:
            failures.append(Failure(GRADE.name, response.method, f"The grader failed: {error}"))
            return response
        judgement = as_judgement(reply.text, reply.finish_reason)
        return replace(response, judgement=judgement, judged_gold=asked.gold)

    responses = tuple(await together(map(judge, trace.responses)))
    return replace(trace, responses=responses, calls=calls, failures=tuple(failures))


task = shard_task(GRADE, grade)
