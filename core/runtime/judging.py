"""Uncached calls to a grader model: its controls, and the responses of `ppcv grade`."""

from collections.abc import Sequence

from ppcv.core.engines.responses import generate_response
from ppcv.core.model.question import Turn
from ppcv.core.model.settings.grader import GraderSettings
from ppcv.core.model.trace import without_eos
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.models import Model
from ppcv.core.runtime.prompts import as_messages
from ppcv.core.scoring.controls import check_controls, control_chats
from ppcv.core.scoring.judged import as_judgement


async def check_grader(model: Model, settings: GraderSettings) -> None:
    """Raise InputError unless the grader model gets its controls right."""
    replies = await together(ask_grader(model, settings, chat) for chat in control_chats(settings))
    check_controls(replies, settings.scale)


async def ask_grader(model: Model, settings: GraderSettings, chat: Sequence[Turn]) -> str:
    """The grader's reply, in the form that a response's `judgement` has."""
    tokenizer, prompt = model.tokenizer, model.tokenizer.chat_prompt(as_messages(chat))
    reply = await generate_response(
        model.engine, tokenizer, prompt, (), max_tokens=settings.max_tokens
    )
    pieces = reply.tokens or tokenizer.pieces(reply.token_ids)
    text = "".join(without_eos(pieces, reply.finish_reason))
    return as_judgement(text, reply.finish_reason)
