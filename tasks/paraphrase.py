"""Rewrite each question N times, keeping every attempt with the reason it was rejected."""

import sys
from collections.abc import Sequence
from dataclasses import replace

from ppcv.core.engines.protocol import Sampling
from ppcv.core.model.keys import derive_seed
from ppcv.core.model.stages import PARAPHRASE
from ppcv.core.model.trace import Attempt, Paraphrase, Trace, Vetting
from ppcv.core.paraphrases.checks import (
    CUT_OFF,
    NUMBERS_CHANGED,
    REPEAT,
    SURPLUS,
    changes_numbers,
    clean_paraphrase,
    is_repeat,
)
from ppcv.core.paraphrases.judge import vet
from ppcv.core.paraphrases.similarity import load_embedder
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.context import Context
from ppcv.core.runtime.prompts import paraphrase_prompt
from ppcv.core.store.traces import with_weights
from ppcv.tasks.stage import stage_task

# What the model has just written must pass every check. A user's own wording is only flagged,
# short of faults that would corrupt the count of agreements, and a pinned one stays whatever.
_DROPPED_FOR = {"file": ("empty", "copy of the original", REPEAT, NUMBERS_CHANGED), "pinned": ()}
_SPARE_TOKENS = 24


async def paraphrase(trace: Trace, context: Context) -> Trace:
    """Take paraphrases from the file or a pin, or write them, and measure their similarity."""
    question, pin = trace.question, trace.pin
    wanted = context.settings.paraphrases_wanted(question)
    if question.paraphrases:
        trace = await _add_checked(trace, context, question.paraphrases, "file")
    else:
        trace = await _add_checked(trace, context, pin.texts[:wanted] if pin else (), "pinned")
        if pin is None or pin.requested < wanted:
            trace = await _write_paraphrases(trace, context, wanted)
        else:
            trace = replace(trace, calls=pin.calls)
    if not (usable := _usable(trace)):
        return trace
    embedder = load_embedder(context.settings.embedding_model)
    similarities = await context.judging.run(
        embedder.similarities, question.text, usable, rank=-sys.maxsize
    )
    measured = (
        replace(each, similarity=similarities[each.variant - 1]) if each.variant else each
        for each in trace.paraphrases
    )
    return replace(trace, paraphrases=tuple(measured))


async def _write_paraphrases(trace: Trace, context: Context, wanted: int) -> Trace:
    """Sample paraphrases until `wanted` pass the checks, or the attempts run out."""
    settings, question, tokenizer = context.settings, trace.question, context.model.tokenizer
    prompt = paraphrase_prompt(tokenizer, settings.prompts, question)
    max_tokens = len(tokenizer.encode(question.text)) * 3 // 2 + _SPARE_TOKENS

    async def write(number: int) -> Attempt:
        seed = derive_seed(settings.seed, question.key, number)
        sampling = Sampling(seed, settings.paraphrase_temperature)
        return await context.model.generate(
            prompt, max_tokens=max_tokens, sampling=sampling, branch=pinned + number
        )

    pinned = len(trace.paraphrases)
    made, allowed = 0, wanted * settings.paraphrase_attempts
    while count := min(wanted - len(_usable(trace)), allowed - made):
        attempts = await together(map(write, range(made, made + count)))
        texts = [clean_paraphrase(attempt.text, question.text) for attempt in attempts]
        cut_off = [
            at
            for at, attempt in enumerate(attempts)
            if attempt.finish_reason == "refusal"
            or (attempt.finish_reason != "eos" and '"' not in attempt.text)
        ]
        trace = await _add_checked(trace, context, texts, "model", cut_off)
        made += count
    return trace


async def _add_checked(
    trace: Trace, context: Context, texts: Sequence[str], source: str, cut_off: Sequence[int] = ()
) -> Trace:
    """Add these texts as paraphrases, each kept or rejected. `cut_off` indexes unfinished ones."""
    wanted = context.settings.paraphrases_wanted(trace.question)
    trace = await _vet(trace, context, [text for at, text in enumerate(texts) if at not in cut_off])
    for at, text in enumerate(texts):
        usable = _usable(trace)
        fault = CUT_OFF if at in cut_off else REPEAT if is_repeat(text, usable) else None
        vetting = Vetting(fault, 0.0) if fault else trace.vettings[text]
        flag = vetting.rejection
        # A check reports only its first fault, which may be one that a user's wording survives.
        is_kept_anyway = source == "file" and flag not in (None, *_DROPPED_FOR["file"])
        if is_kept_anyway and changes_numbers(text, trace.question.text):
            flag = NUMBERS_CHANGED
        rejection = flag if source == "model" or flag in _DROPPED_FOR[source] else None
        if rejection is None and len(usable) == wanted:
            rejection = SURPLUS
        variant = None if rejection else len(usable) + 1
        new = Paraphrase(
            len(trace.paraphrases), variant, text, source, rejection, flag=flag, score=vetting.score
        )
        trace = replace(trace, paraphrases=(*trace.paraphrases, new))
    return trace


async def _vet(trace: Trace, context: Context, texts: Sequence[str]) -> Trace:
    """Check the texts that have no stored check. They queue for the judge together."""
    judge, question = context.settings.judge, trace.question
    new = [text for text in dict.fromkeys(texts) if text not in trace.vettings]
    # A further attempt goes first, or its shard would wait behind every question a second time.
    rank = -len(trace.paraphrases)
    vettings = await together(
        context.judging.run(vet, judge, question.text, text, question.choices, rank=rank)
        for text in new
    )
    return replace(trace, vettings=trace.vettings | dict(zip(new, vettings, strict=True)))


def _usable(trace: Trace) -> list[str]:
    """The texts of the trace's paraphrases that were not rejected."""
    return [each.text for each in trace.paraphrases if each.variant]


task = stage_task(PARAPHRASE, paraphrase, then=with_weights)
