"""Rewrite each question N times, keeping every attempt with the reason it was rejected."""

from ppcv.core.common.keys import derive_seed
from ppcv.core.engines.protocol import Sampling
from ppcv.core.job.shard import Shard
from ppcv.core.job.work import Work, for_each_question, together
from ppcv.core.method.paraphrases.checks import clean_paraphrase, find_rejection
from ppcv.core.method.paraphrases.similarity import load_embedder
from ppcv.core.method.prompts import paraphrase_prompt
from ppcv.core.store.tables import Row
from ppcv.tasks.stage import stage_task

# A user's own wording is trusted, short of faults that would corrupt the count of agreements.
_FAULTS_IN_A_FILE = (
    "empty",
    "copy of the original",
    "copy of another paraphrase",
    "numbers changed",
)
_SPARE_TOKENS = 24


@stage_task
def paraphrase(shard: Shard) -> Shard:
    for_each_question(shard, "paraphrase", _paraphrase)
    shard.frames["weights"] = shard.apply_rule("weights")
    return shard


async def _paraphrase(work: Work) -> None:
    question = work.question
    wanted = work.settings.paraphrases_wanted(is_multiple_choice=bool(question.choices))
    pin = work.shard.pins.get(work.key)
    if question.paraphrases:
        for text in question.paraphrases:
            rejection = _check(work, text)
            _add(work, text, "file", rejection if rejection in _FAULTS_IN_A_FILE else None, wanted)
    else:
        for text in pin.texts[:wanted] if pin else ():
            _add(work, text, "pinned", None, wanted)
        if pin is None or pin.requested < wanted:
            await _write_paraphrases(work, wanted)
    if usable := _usable(work):
        embedder = load_embedder(work.settings.embedding_model)
        texts = [row["text"] for row in usable]
        similarities = await work.session.embedding.run(embedder.similarities, question.text, texts)
        for row, similarity in zip(usable, similarities, strict=True):
            row["similarity"] = similarity


async def _write_paraphrases(work: Work, wanted: int) -> None:
    settings, question = work.settings, work.question
    tokenizer = work.session.models.paraphraser.tokenizer
    prompt = paraphrase_prompt(tokenizer, settings.prompts, question)
    max_tokens = len(tokenizer.encode(question.text)) * 3 // 2 + _SPARE_TOKENS
    made, allowed = 0, wanted * settings.paraphrase_attempts
    while count := min(wanted - len(_usable(work)), allowed - made):
        seeds = [derive_seed(settings.seed, work.key, made + index) for index in range(count)]
        attempts = await together(
            work.model("paraphrase").generate(
                prompt, max_tokens=max_tokens, sampling=Sampling(s, settings.paraphrase_temperature)
            )
            for s in seeds
        )
        made += count
        for attempt in attempts:
            has_ended = attempt.finish_reason == "eos"
            written = tokenizer.response_text(attempt.token_ids, has_ended=has_ended)
            text = clean_paraphrase(written, question.text)
            is_cut_off = not has_ended and '"' not in written
            _add(work, text, "model", "cut off" if is_cut_off else _check(work, text), wanted)


def _check(work: Work, text: str) -> str | None:
    accepted = [row["text"] for row in _usable(work)]
    question = work.question
    return find_rejection(text, question.text, accepted=accepted, choices=question.choices)


def _add(work: Work, text: str, source: str, rejection: str | None, wanted: int) -> None:
    variant = len(_usable(work)) + 1
    if rejection is None and variant > wanted:
        rejection = "more than --paraphrases"
    work.add(
        "paraphrases",
        attempt=len(work.added["paraphrases"]),
        variant=None if rejection else variant,
        text=text,
        source=source,
        rejection=rejection,
    )


def _usable(work: Work) -> list[Row]:
    return [row for row in work.added["paraphrases"] if row["rejection"] is None]
