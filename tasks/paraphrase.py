"""Rewrite each question N times, keeping every attempt with the reason it was rejected."""

from dataclasses import replace

from ppcv.core.common.keys import derive_seed
from ppcv.core.engines.protocol import Sampling
from ppcv.core.execution.context import Context
from ppcv.core.method.concurrency import together
from ppcv.core.method.paraphrases.checks import clean_paraphrase, find_rejection
from ppcv.core.method.paraphrases.similarity import load_embedder
from ppcv.core.method.prompts import paraphrase_prompt
from ppcv.core.method.stages import PARAPHRASE
from ppcv.core.method.trace import Paraphrase, Trace
from ppcv.core.store.traces import with_weights
from ppcv.tasks.stage import stage_task

# A user's own wording is trusted, short of faults that would corrupt the count of agreements.
_FAULTS_IN_A_FILE = (
    "empty",
    "copy of the original",
    "copy of another paraphrase",
    "numbers changed",
)
_SPARE_TOKENS = 24


async def paraphrase(trace: Trace, context: Context) -> Trace:
    question, pin = trace.question, trace.pin
    wanted = context.settings.paraphrases_wanted(question)
    if question.paraphrases:
        for text in question.paraphrases:
            fault = _check(trace, text)
            trace = _add(trace, text, "file", fault if fault in _FAULTS_IN_A_FILE else None, wanted)
    else:
        for text in pin.texts[:wanted] if pin else ():
            trace = _add(trace, text, "pinned", None, wanted)
        if pin is None or pin.requested < wanted:
            trace = await _write_paraphrases(trace, context, wanted)
    if not (usable := _usable(trace)):
        return trace
    embedder = load_embedder(context.settings.embedding_model)
    similarities = await context.embedding.run(embedder.similarities, question.text, usable)
    measured = (
        replace(each, similarity=similarities[each.variant - 1]) if each.variant else each
        for each in trace.paraphrases
    )
    return replace(trace, paraphrases=tuple(measured))


async def _write_paraphrases(trace: Trace, context: Context, wanted: int) -> Trace:
    settings, question, tokenizer = context.settings, trace.question, context.model.tokenizer
    prompt = paraphrase_prompt(tokenizer, settings.prompts, question)
    max_tokens = len(tokenizer.encode(question.text)) * 3 // 2 + _SPARE_TOKENS
    made, allowed = 0, wanted * settings.paraphrase_attempts
    while count := min(wanted - len(_usable(trace)), allowed - made):
        seeds = [derive_seed(settings.seed, question.key, made + index) for index in range(count)]
        attempts = await together(
            context.model.generate(
                prompt, max_tokens=max_tokens, sampling=Sampling(s, settings.paraphrase_temperature)
            )
            for s in seeds
        )
        made += count
        for attempt in attempts:
            has_ended = attempt.finish_reason == "eos"
            written = attempt.text
            text = clean_paraphrase(written, question.text)
            rejection = "cut off" if not has_ended and '"' not in written else _check(trace, text)
            trace = _add(trace, text, "model", rejection, wanted)
    return trace


def _check(trace: Trace, text: str) -> str | None:
    question = trace.question
    return find_rejection(text, question.text, accepted=_usable(trace), choices=question.choices)


def _add(trace: Trace, text: str, source: str, rejection: str | None, wanted: int) -> Trace:
    variant = len(_usable(trace)) + 1
    if rejection is None and variant > wanted:
        rejection = "more than --paraphrases"
    new = Paraphrase(
        len(trace.paraphrases), None if rejection else variant, text, source, rejection
    )
    return replace(trace, paraphrases=(*trace.paraphrases, new))


def _usable(trace: Trace) -> list[str]:
    return [each.text for each in trace.paraphrases if each.variant]


task = stage_task(PARAPHRASE, paraphrase, then=with_weights)
