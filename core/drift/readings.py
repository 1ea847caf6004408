"""Reading one stored path from the model as it is now, and reading that model's own noise.

The base's probabilities were generated, and today's are scored, which a server does with other
kernels. Asking it the same twice would miss that noise, so a few tokens are generated now and then
scored too. They follow a few of the path's, which a server that scores by decoding also reads in
two ways.
"""

from dataclasses import dataclass, replace
from functools import partial

from ppcv.core.engines.protocol import Prompt, Reply
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import SOLVE
from ppcv.core.model.trace import Attempt
from ppcv.core.runtime.calls import generation_key
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.models import Model
from ppcv.core.runtime.prompts import solve_prompt
from ppcv.core.store.drift import Measured, Reading, StoredPath

_GIVEN_TOKENS = 8
_NOISE_TOKENS = 32
READINGS_AGAIN = 5


@dataclass(frozen=True)
class Reader:
    model: Model
    settings: Settings
    base_settings: Settings
    can_score: bool

    async def first(self, stored: StoredPath) -> Measured:
        name, base, prompt = stored.question.question_id, stored.base, self._prompt(stored)
        if not self.can_score:
            counts = (len(base.tokens), _NOISE_TOKENS)
            new, short = await together(self._generated(prompt, count) for count in counts)
            other_input = self._other_input(stored, prompt, new.prompt_tokens)
            return Measured(name, other_input, [_shared(base, new)], _shared(new, short))
        pieces = self.model.tokenizer.pieces(base.token_ids)
        if not all(map(partial(_is_same, base), base.tokens, pieces)):
            return Measured(name, "tokenizer")
        end = self.model.tokenizer.last_cut(base.token_ids, min(len(pieces) - 1, _GIVEN_TOKENS))
        given = tuple(base.token_ids[:end])
        start = await self._generated(prompt, _NOISE_TOKENS, given)
        signal, noise = await together(self._scored(prompt, path) for path in (base, start))
        return Measured(name, self._other_input(stored, prompt, None), [signal], noise)

    async def again(self, stored: StoredPath, first: Measured) -> Measured:
        """One after the other, so that each may meet another batch and another replica."""
        base, prompt, signals = stored.base, self._prompt(stored), list(first.signals)
        for _ in range(READINGS_AGAIN):
            if self.can_score:
                signals.append(await self._scored(prompt, base))
            else:
                signals.append(_shared(base, await self._generated(prompt, len(signals[0]))))
        return replace(first, signals=signals)

    def _prompt(self, stored: StoredPath) -> Prompt:
        asked, stop = stored.question, self.base_settings.stop
        return solve_prompt(self.model.tokenizer, self.settings.prompts, asked, asked.text, stop)

    def _other_input(self, stored: StoredPath, prompt: Prompt, length: int | None) -> str | None:
        """A call's key hashes its prompt's tokens, so that every release's runs can be checked."""
        base, then = stored.base, self.base_settings
        key = generation_key(SOLVE, base.model_id, prompt, (), then.max_tokens)
        # A chat endpoint renders the prompt itself, and tells only its length.
        if length in (None, stored.prompt_tokens) and base.cache_key in (key, None):
            return None
        systems = {s.prompts.of_kind(stored.question.kind).system for s in (then, self.settings)}
        return "system prompt" if len(systems) > 1 else "prompt"

    async def _generated(self, prompt: Prompt, count: int, given: tuple[int, ...] = ()) -> Reply:
        most = min(count, self.base_settings.max_tokens - len(given))
        reply = await self.model.engine.generate(prompt, given, max_tokens=most)
        ids, chances = [*given, *reply.token_ids], [*[None] * len(given), *reply.probabilities]
        tokens = reply.tokens or self.model.tokenizer.pieces(ids)
        return replace(reply, token_ids=ids, tokens=tokens, probabilities=chances)

    async def _scored(self, prompt: Prompt, path: Attempt | Reply) -> list[Reading]:
        ids, tokenizer = tuple(path.token_ids), self.model.tokenizer
        score = await self.model.engine.score(prompt, ids)
        tops = score.top_token_ids or await together(
            self._top_token(prompt, score, position) for position in range(len(ids))
        )
        pairs = zip(tops, ids, strict=True)
        rivals = [None if top == own else tokenizer.piece(top) for top, own in pairs]
        tokens = tokenizer.pieces(ids)
        return list(map(Reading, tokens, path.probabilities, score.probabilities, rivals))

    async def _top_token(self, prompt: Prompt, score: Reply, position: int) -> int:
        """On an engine that scores without it. Above one half, no other token can be likelier."""
        probability, can_cut = score.probabilities[position], self.model.tokenizer.can_cut
        if probability is None or probability > 0.5 or not can_cut(score.token_ids, position):
            return score.token_ids[position]
        prefix = tuple(score.token_ids[:position])
        return (await self.model.engine.top_tokens(prompt, prefix, count=1)).token_ids[0]


def _is_same(path: Attempt | Reply, stored: str, token: str) -> bool:
    """A stop string is stored as blank."""
    return token.startswith(stored) if path.finish_reason == "stop" else token == stored


def _shared(first: Attempt | Reply, second: Reply) -> list[Reading]:
    """Their shared start. Where they part, the first's token has at most what is left to it."""
    assert first.tokens is not None and second.tokens is not None
    readings: list[Reading] = []
    pairs = zip(
        first.tokens, first.probabilities, second.tokens, second.probabilities, strict=False
    )
    for token, probability, new_token, new in pairs:
        if not _is_same(first, token, new_token):
            most = new and probability and min(new, 1 - new, probability)
            return [*readings, Reading(token, probability, most, new_token)]
        readings.append(Reading(token, probability, new, None))
    return readings
