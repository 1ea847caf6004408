"""Before stored responses are reused, asking a few of their questions again.

The canaries cannot tell two models apart if both answer them alike: behind a proxy without
logprobs, or after a change of system prompt, router or tool parser.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import islice
from math import comb

import polars as pl

from ppcv.core.engines.protocol import Prompt
from ppcv.core.engines.responses import generate_response
from ppcv.core.model.errors import PpcvError, QuestionError
from ppcv.core.model.method import PPCV
from ppcv.core.model.question import Question
from ppcv.core.model.stages import SOLVE
from ppcv.core.model.tool_calls import ToolReply
from ppcv.core.model.trace import Attempt, FinishReason, Response, without_eos
from ppcv.core.runtime.calls import generation_key
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.models import Model
from ppcv.core.runtime.prompts import solve_prompt
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.specs import RunSpec
from ppcv.core.scoring import Grader, kind_named
from ppcv.core.store.attempts import attempts_by_id
from ppcv.core.store.cache import reused_paths
from ppcv.core.store.models import find_model_id, retire_model
from ppcv.core.store.questions import questions_of

log = logging.getLogger(__name__)

# One more call repeats one of these, to see whether the server repeats itself.
QUESTIONS = 4
# For a model that is in doubt. If so many keep their answers, under 5% have changed.
_MANY_QUESTIONS = 59
# Noise can tip a choice between two tokens only if neither is likelier than this.
_NEAR_TIE = 0.7
# Stored responses to try for a match. After a change of prompt, none of them matches.
_MOST_CANDIDATES = 500
# Responses without a short answer say the same if they share this much of their words.
_ALIKE = 0.5


@dataclass(frozen=True)
class Generated:
    """A greedy response, stored or new."""

    tokens: Sequence[str]
    probabilities: Sequence[float | None]
    finish_reason: FinishReason | None

    @classmethod
    def of(cls, attempt: Attempt) -> "Generated":
        return cls(attempt.tokens, attempt.probabilities, attempt.finish_reason)

    @property
    def text(self) -> str:
        return "".join(without_eos(self.tokens, self.finish_reason))

    def parts_at_near_tie(self, other: "Generated") -> bool:
        """Whether both were unsure of the first token in which they differ."""
        for index, (token, other_token) in enumerate(zip(self.tokens, other.tokens, strict=False)):
            if token != other_token:
                chances = (self.probabilities[index], other.probabilities[index])
                return all(chance is not None and chance < _NEAR_TIE for chance in chances)
        return False


@dataclass(frozen=True)
class _Call:
    """A call whose stored response a run would reuse."""

    question: Question
    prompt: Prompt
    spec: RunSpec
    attempt_id: str


def retire_if_replaced(specs: Sequence[RunSpec], session: Session) -> None:
    """If the server no longer gives the responses that these runs would reuse, retire its model id.

    The runs then get a new id, and so reuse nothing. A rerun keeps its parent's calls unchecked.
    """
    first = specs[0]
    if first.parent or not first.settings.server:
        return
    model, database = session.models.solver, first.database
    with database.read() as connection:
        model_id = find_model_id(connection, model.identity)
        is_in_doubt = any(spec.is_model_in_doubt for spec in specs)
        most = _MANY_QUESTIONS if is_in_doubt else QUESTIONS
        calls = _reused_calls(specs, model, model_id, most) if model_id else []
        if not (model_id and calls):
            return
        stored = attempts_by_id(database, [call.attempt_id for call in calls])
    try:
        changed = session.run(_count_changes(calls[:QUESTIONS], stored, model, session))
        if not changed and calls[QUESTIONS:]:
            changed = session.run(_count_rare_changes(calls, stored, model, session))
    except QuestionError as error:
        raise PpcvError(
            f"A question that the server answered before now fails, so its cached responses "
            f"cannot be checked. {error} Run the command again, or add --fresh to reuse nothing."
        ) from error
    if changed:
        retire_model(database, model_id)
        log.warning(
            "%s counts as a new model, so no cached response is reused: it now answers %d of %d "
            "cached questions differently.",
            *(model.identity.info.name, changed, len(calls)),
        )


def _reused_calls(specs: Sequence[RunSpec], model: Model, model_id: str, most: int) -> list[_Call]:
    """Some of the calls that the runs would find in the cache, half of them with tools if any."""
    asked = pl.concat(
        spec.questions.select(
            "question_key",
            tag=pl.lit(spec.settings.tag, pl.String),
            is_fresh=pl.lit(spec.settings.fresh),
            spec=pl.lit(number),
            row=pl.int_range(pl.len()),
            has_tools=pl.col("tools").is_not_null(),
        )
        for number, spec in enumerate(specs)
    )
    stored = reused_paths(specs[0].database, model_id, asked)

    def matching(candidates: pl.DataFrame) -> Iterator[_Call]:
        """A stored response is reused only if today's prompt and token limit are the same."""
        for number, row, key, attempt_id in candidates.head(_MOST_CANDIDATES)[
            "spec", "row", "cache_key", "attempt_id"
        ].rows():
            spec, settings = specs[number], specs[number].settings
            [question] = questions_of(spec.questions[row])
            prompt = solve_prompt(
                model.tokenizer, settings.prompts, question, question.text, settings.stop
            )
            if generation_key(SOLVE, model_id, prompt, (), settings.max_tokens) == key:
                yield _Call(question, prompt, spec, attempt_id)

    with_tools = list(islice(matching(stored.filter("has_tools")), most))
    room = most - min(len(with_tools), most // 2)
    others = list(islice(matching(stored.filter(~pl.col("has_tools"))), room))
    return (others + with_tools)[:most]


async def _count_changes(
    calls: Sequence[_Call], stored: dict[str, Attempt], model: Model, session: Session
) -> int:
    """How many responses differ, if that shows another model. 0 if noise explains them."""
    other_answers, moved = [], []
    today = await together(_ask(model, call) for call in calls)
    for index, (call, now) in enumerate(zip(calls, today, strict=True)):
        then = Generated.of(stored[call.attempt_id])
        if now.text != then.text:
            if not _say_the_same(session.grader_for(call.spec.settings), call.question, then, now):
                other_answers.append(index)
            if not now.parts_at_near_tie(then):
                moved.append(index)
    if len(other_answers) == QUESTIONS:
        return QUESTIONS
    if not moved:
        return 0
    changed = [index for index in moved if index in other_answers]
    repeated = (changed or moved)[0]
    is_steady = (await _ask(model, calls[repeated])).text == today[repeated].text
    if is_steady and len(moved) >= min(3, len(calls)):
        return len(moved)
    return len(changed) if len(changed) >= min(2 if is_steady else 3, len(calls)) else 0


async def _count_rare_changes(
    calls: Sequence[_Call], stored: dict[str, Attempt], model: Model, session: Session
) -> int:
    """How many of many stored answers differ, if noise does not explain them. Otherwise 0.

    Each question is asked twice more. Where one of its three answers differs from the other two, an
    unchanged model makes that the stored one only a third of the time.
    """

    def agree(ones: Sequence[Generated], others: Sequence[Generated]) -> list[bool]:
        return [
            one.text == other.text
            or _say_the_same(session.grader_for(call.spec.settings), call.question, one, other)
            for call, one, other in zip(calls, ones, others, strict=True)
        ]

    then = [Generated.of(stored[call.attempt_id]) for call in calls]
    first = await together(_ask(model, call) for call in calls)
    if all(kept := agree(then, first)):
        return 0
    second = await together(_ask(model, call) for call in calls)
    pairs = zip(agree(first, second), kept, agree(then, second), strict=True)
    is_stored_odd = [pair[0] for pair in pairs if sum(pair) == 1]
    odd, changed = len(is_stored_odd), sum(is_stored_odd)
    p_value = (
        sum(comb(odd, count) * 2 ** (odd - count) for count in range(changed, odd + 1)) / 3**odd
    )
    return changed if p_value < 0.05 else 0


async def _ask(model: Model, call: _Call) -> Generated:
    """Generate a stored call's response again, greedily and without the cache."""
    most = call.spec.settings.max_tokens
    reply = await generate_response(model.engine, model.tokenizer, call.prompt, (), max_tokens=most)
    tokens = reply.tokens or model.tokenizer.pieces(reply.token_ids)
    return Generated(tokens, reply.probabilities, reply.finish_reason)


def _say_the_same(grader: Grader, question: Question, one: Generated, other: Generated) -> bool:
    """Whether two responses give the same answer or tool calls or, lacking those, read alike."""
    if question.tools:
        replies = [ToolReply.from_text(each.text) for each in (one, other)]
        return len({reply and reply.calls for reply in replies}) == 1
    # PPCV can be used with just those kinds whose answers can be compared.
    if not kind_named(question.kind).objection_to(PPCV):
        first, second = (
            grader.find_answer(
                question, replace(Response.of_text(each.text), finish_reason=each.finish_reason)
            )
            for each in (one, other)
        )
        if first and second:
            return grader.agree(question, first.with_unit, second.with_unit)
        if first or second:
            return False
    return SequenceMatcher(None, one.text.split(), other.text.split()).ratio() >= _ALIKE
