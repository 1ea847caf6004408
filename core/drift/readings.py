"""Reading a stored response's tokens from the model as it is now, and that model's own noise.

The base's probabilities were generated, and today's are scored, which a server does with other
kernels. Asking it the same twice would miss that noise, so a few tokens are generated now and then
scored too. They follow a few of the path's, which a server that scores by decoding also reads in
two ways.
"""

from dataclasses import dataclass, replace
from functools import partial

from ppcv.core.drift.evidence import Measurement
from ppcv.core.engines.protocol import Prompt, Reply
from ppcv.core.engines.responses import generate_response
from ppcv.core.model.drift import Ending, StoredPath, TokenReading
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import SOLVE
from ppcv.core.model.trace import Attempt, without_eos
from ppcv.core.runtime.calls import generation_key
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.models import Model
from ppcv.core.runtime.prompts import solve_prompt

READINGS_AGAIN = 5

_GIVEN_TOKENS = 8
_NOISE_TOKENS = 32
# A response that is this many times as long as another ends elsewhere.
_LENGTH_RATIO = 2


@dataclass(frozen=True)
class Reader:
    """Reads one stored response. `settings` are today's, and `base_settings` its own run's."""

    model: Model
    path: StoredPath
    settings: Settings
    base_settings: Settings
    can_score: bool

    async def read(self, *, is_thorough: bool) -> Measurement:
        """The first reading. Where tonight's response is the base's again, it takes no call.

        A thorough one always samples the noise, and sees where today's response ends.
        """
        base, today = self.path.base, self.path.tonight
        measurement = Measurement(
            self.path.step, self.path.question.question_id, self.path.tonight_run_id
        )
        pieces = self.model.tokenizer.pieces(base.token_ids) if self.can_score else base.tokens
        if not all(map(partial(_is_same_token, base), base.tokens, pieces)):
            return replace(measurement, other_input="tokenizer")
        response = today or (await self._respond() if is_thorough or not self.can_score else None)
        is_enough = response and (not self.can_score or response.tokens == base.tokens)
        if response and is_enough:
            reading = _shared_start(base, response)
        else:
            reading = await self._score(base)
        limit = self._limit(is_tonight=bool(today))
        takes_noise = is_thorough or not (today and is_enough)
        return replace(
            measurement,
            readings=[reading],
            noise=await self._sample_noise(response) if takes_noise else (),
            ending=_ending(base, response, limit) if response else None,
            other_input=self._other_input(response),
        )

    async def read_again(self) -> Measurement:
        """Further readings, one after the other, so that each may meet another batch or replica."""
        base, readings = self.path.base, []
        for _ in range(READINGS_AGAIN):
            if self.can_score:
                readings.append(await self._score(base))
            else:
                readings.append(_shared_start(base, await self._generate(len(base.tokens))))
        name = self.path.question.question_id
        return Measurement(self.path.step, name, self.path.tonight_run_id, list(readings))

    @property
    def _prompt(self) -> Prompt:
        asked, stop = self.path.question, self.base_settings.stop
        return solve_prompt(self.model.tokenizer, self.settings.prompts, asked, asked.text, stop)

    def _limit(self, *, is_tonight: bool) -> int:
        """The most tokens that today's response may have."""
        if is_tonight:
            return self.settings.max_tokens
        return min(self.base_settings.max_tokens, _LENGTH_RATIO * self.path.base.length)

    async def _respond(self) -> Reply:
        """Answer the question again, for long enough to see whether it ends as the base's did."""
        engine, tokenizer = self.model.engine, self.model.tokenizer
        most = self._limit(is_tonight=False)
        reply = await generate_response(engine, tokenizer, self._prompt, (), max_tokens=most)
        return replace(reply, tokens=reply.tokens or tokenizer.pieces(reply.token_ids))

    async def _sample_noise(self, response: Attempt | Reply | None) -> list[TokenReading]:
        """Read a few of today's tokens twice, to measure the server's own noise."""
        if response and not self.can_score:
            return _shared_start(response, await self._generate(_NOISE_TOKENS))
        ids = self.path.base.token_ids
        end = self.model.tokenizer.last_cut(ids, min(len(ids) - 1, _GIVEN_TOKENS))
        return await self._score(await self._generate(_NOISE_TOKENS, tuple(ids[:end])))

    def _other_input(self, response: Attempt | Reply | None) -> str | None:
        """Which part of today's prompt differs from the base's, if any does.

        A call's key hashes its prompt's tokens, so the runs of every release can be checked.
        """
        base, then = self.path.base, self.base_settings
        key = generation_key(SOLVE, base.model_id, self._prompt, (), then.max_tokens)
        # A chat endpoint renders the prompt itself, and tells only its length.
        length = response.prompt_tokens if response else None
        if length in (None, self.path.prompt_tokens) and base.cache_key in (key, None):
            return None
        kind = self.path.question.kind
        systems = {each.prompts.of_kind(kind).system for each in (then, self.settings)}
        return "system prompt" if len(systems) > 1 else "prompt"

    async def _generate(self, count: int, given: tuple[int, ...] = ()) -> Reply:
        """The `given` tokens and up to `count` more, decoded greedily."""
        most = min(count, self.base_settings.max_tokens - len(given))
        reply = await self.model.engine.generate(self._prompt, given, max_tokens=most)
        ids, chances = [*given, *reply.token_ids], [*[None] * len(given), *reply.probabilities]
        tokens = reply.tokens or self.model.tokenizer.pieces(ids)
        return replace(reply, token_ids=ids, tokens=tokens, probabilities=chances)

    async def _score(self, response: Attempt | Reply) -> list[TokenReading]:
        """A response's own probabilities, beside those that the model gives its tokens now."""
        ids, tokenizer, prompt = tuple(response.token_ids), self.model.tokenizer, self._prompt
        score = await self.model.engine.score(prompt, ids)
        tops = score.top_token_ids or await together(
            self._top_token(prompt, score, position) for position in range(len(ids))
        )
        pairs = zip(tops, ids, strict=True)
        rivals = [None if top == own else tokenizer.piece(top) for top, own in pairs]
        tokens = tokenizer.pieces(ids)
        return list(map(TokenReading, tokens, response.probabilities, score.probabilities, rivals))

    async def _top_token(self, prompt: Prompt, score: Reply, position: int) -> int:
        """The likeliest token at a position, for an engine whose scores leave that out."""
        probability, can_cut = score.probabilities[position], self.model.tokenizer.can_cut
        # Above one half, no other token can be likelier.
        if probability is None or probability > 0.5 or not can_cut(score.token_ids, position):
            return score.token_ids[position]
        prefix = tuple(score.token_ids[:position])
        return (await self.model.engine.top_tokens(prompt, prefix, count=1)).token_ids[0]


def _is_same_token(response: Attempt | Reply, stored: str, token: str) -> bool:
    """Whether a response's `stored` token is `token`. Its stop string is stored as blank."""
    return token.startswith(stored) if response.finish_reason == "stop" else token == stored


def _shared_start(first: Attempt | Reply, second: Attempt | Reply) -> list[TokenReading]:
    """Two responses' probabilities for as long as their tokens agree, and where they part."""
    assert first.tokens is not None and second.tokens is not None
    readings: list[TokenReading] = []
    pairs = zip(
        first.tokens, first.probabilities, second.tokens, second.probabilities, strict=False
    )
    for token, probability, new_token, new in pairs:
        if not _is_same_token(first, token, new_token):
            # The first's token now has at most what the second's leaves to it.
            most = new and probability and min(new, 1 - new, probability)
            return [*readings, TokenReading(token, probability, most, new_token)]
        readings.append(TokenReading(token, probability, new, None))
    return readings


def _ending(base: Attempt, today: Attempt | Reply, limit: int) -> Ending | None:
    """Where today's response ends, beside the base's. None if our own `limit` hides that."""
    then, now = _body(base), _body(today)
    is_at_limit = (today.generated_tokens or len(today.token_ids)) >= limit
    has_base_ended = base.finish_reason != "length"
    if is_at_limit and (limit <= base.length or not has_base_ended):
        return None
    shared = min(len(then), len(now))
    is_shorter = len(now) < len(then)
    if len(then) != len(now) and then[:shared] == now[:shared] and (is_shorter or has_base_ended):
        chances = [p for each in (base, today) for p in each.probabilities[shared:][:1] if p]
        # A response that was cut before our limit met no near tie.
        sureness = 1 if is_shorter and today.finish_reason == "length" else max(chances, default=0)
        return Ending("earlier" if is_shorter else "later", sureness)
    if _LENGTH_RATIO * len(now) <= len(then) and is_shorter:
        return Ending("earlier")
    is_longer = is_at_limit or len(now) >= _LENGTH_RATIO * max(1, len(then))
    return Ending("later" if has_base_ended and is_longer else "alike")


def _body(response: Attempt | Reply) -> list[str]:
    """A response's tokens, less the one that ends it."""
    tokens = response.tokens or []
    return without_eos(tokens, response.finish_reason)
