"""Have the grader model judge each response against its gold, which is part of scoring."""

from dataclasses import replace

from ppcv.core.model.errors import QuestionError
from ppcv.core.model.stages import GRADE
from ppcv.core.model.trace import Failure, Response, Trace
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.context import Context, take_step
from ppcv.core.runtime.shard import Shard
from ppcv.core.scoring.judged import as_judgement, grading_chat
from ppcv.tasks.responses import extract
from ppcv.tasks.stage import shard_task


def grade(shard: Shard) -> Shard:
    golds = dict(shard.rows["questions"]["question_id", "gold"].rows())
    shard.traces = take_step(
        shard,
        GRADE,
        lambda trace, context: judge(trace, context, golds[trace.question.question_id]),
    )
    return shard


async def judge(trace: Trace, context: Context, gold: str | None) -> Trace:
    grader, model = context.settings.grader, context.model
    assert grader is not None
    # A rerun starts from its parent's trace, judgements and all.
    calls = tuple(call for call in trace.calls if call.stage != GRADE.name)
    failures = [failure for failure in trace.failures if failure.stage != GRADE.name]

    async def judged(response: Response) -> Response:
        response = replace(response, judgement=None, judged_gold=None)
        if gold is None or not (found := extract(context.grader, trace.question, response)):
            return response
        chat = grading_chat(grader.rubric, trace.question, gold, found.answer)
        try:
            reply = await model.generate(
                model.tokenizer.chat_prompt(chat),
                max_tokens=grader.max_tokens,
                branch=response.branch,
                variant=response.variant,
            )
        except QuestionError as error:
            failures.append(Failure(GRADE.name, response.method, f"The grader failed: {error}"))
            return response
        judgement = as_judgement(reply.text, reply.finish_reason)
        return replace(response, judgement=judgement, judged_gold=gold)

    responses = tuple(await together(map(judged, trace.responses)))
    return replace(trace, responses=responses, calls=calls, failures=tuple(failures))


task = shard_task(GRADE, grade)
