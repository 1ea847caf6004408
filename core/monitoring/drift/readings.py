"""Reading one stored path from the model as it is now, and reading that model's own noise.

The base's probabilities were generated, and today's are scored, which a server does with other
kernels. Asking it the same twice would miss that noise, so a few tokens are generated now and then
scored too. They follow a few of the path's, which a server that scores by decoding also reads in
two ways.
"""

from dataclasses import dataclass

from ppcv.core.engines.identity import Identity
from ppcv.core.engines.protocol import Prompt, Reply
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import SOLVE
from ppcv.core.model.trace import Attempt
from ppcv.core.runtime.calls import generation_key
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.models import Model
from ppcv.core.runtime.prompts import solve_prompt
from ppcv.core.store.drift import Measured, NoiseRange, Reading, StoredPath

_GIVEN_TOKENS = 8
_START_TOKENS = 32
# Activations are rounded too, and any other batch size sets that rounding off anew.
_QUANTISED_NOISE = 0.1


def noise_range(base: Identity, today: Identity) -> NoiseRange:
    """What is known of the noise beforehand, since an idle server may repeat itself exactly.

    A quantised model's noise can be as large as its distance from the original. So where the
    canaries show another model, today's noise excuses no more than the base's would have.
    Another batch size alone can move a quantised model's canaries, so what both share still counts.
    """
    then, now = (
        max(each.noise_floor, _QUANTISED_NOISE if each.info.served.is_quantised else 0)
        for each in (base, today)
    )
    return (max(then, now), None) if today.matches(base) else (min(then, now), then)


@dataclass(frozen=True)
class _Path:
    token_ids: list[int]
    tokens: list[str]
    probabilities: list[float | None]


@dataclass(frozen=True)
class Reader:
    model: Model
    settings: Settings
    base_settings: Settings
    can_score: bool

    async def measure(self, stored: StoredPath) -> Measured:
        question, base, tokenizer = stored.question, stored.base, self.model.tokenizer
        prompt = solve_prompt(tokenizer, self.settings.prompts, question, question.text)
        other_input = self._other_input(stored, prompt)
        if not self.can_score:
            new = stored.night or await self._start(prompt)
            noise = _shared_start(new, await self._start(prompt))
            return Measured(question.question_id, other_input, _shared_start(base, new), noise)
        if tokenizer.pieces(base.token_ids) != base.tokens:
            return Measured(question.question_id, "tokenizer")
        start = await self._start(prompt, tuple(base.token_ids[:-1][:_GIVEN_TOKENS]))
        signal, noise = await together(self._scored(prompt, path) for path in (base, start))
        return Measured(question.question_id, other_input, signal, noise)

    def _other_input(self, stored: StoredPath, prompt: Prompt) -> str | None:
        """A call's key hashes its prompt's tokens, so that every release's runs can be checked."""
        base, then = stored.base, self.base_settings
        key = generation_key(SOLVE, base.model_id, prompt, (), then.max_tokens)
        # A chat endpoint renders the prompt itself, and tells only its length.
        is_as_long = stored.night_prompt_tokens in (None, stored.prompt_tokens)
        if is_as_long and base.cache_key in (key, None):
            return None
        kind = "choice" if stored.question.choices else "math"
        systems = {getattr(each.prompts, kind).system for each in (then, self.settings)}
        return "system prompt" if len(systems) > 1 else "prompt"

    async def _start(self, prompt: Prompt, given: tuple[int, ...] = ()) -> _Path:
        most = min(_START_TOKENS, self.base_settings.max_tokens - len(given))
        reply = await self.model.engine.generate(prompt, given, max_tokens=most)
        token_ids = [*given, *reply.token_ids]
        tokens = reply.tokens or self.model.tokenizer.pieces(token_ids)
        return _Path(token_ids, tokens, [*[None] * len(given), *reply.probabilities])

    async def _scored(self, prompt: Prompt, path: Attempt | _Path) -> list[Reading]:
        ids, piece = tuple(path.token_ids), self.model.tokenizer.piece
        score = await self.model.engine.score(prompt, ids)
        tops = score.top_token_ids or await together(
            self._top_token(prompt, score, position) for position in range(len(ids))
        )
        rivals = [None if top == own else piece(top) for top, own in zip(tops, ids, strict=True)]
        return list(map(Reading, path.tokens, path.probabilities, score.probabilities, rivals))

    async def _top_token(self, prompt: Prompt, score: Reply, position: int) -> int:
        """On an engine that scores without it. Above one half, no other token can be likelier."""
        if (score.probabilities[position] or 1) > 0.5:
            return score.token_ids[position]
        prefix = tuple(score.token_ids[:position])
        return (await self.model.engine.top_tokens(prompt, prefix, count=1)).token_ids[0]


def _shared_start(first: Attempt | _Path, second: Attempt | _Path) -> list[Reading]:
    """Where the two part, the first's token has at most what the second's leaves it."""
    readings: list[Reading] = []
    pairs = zip(
        first.tokens, first.probabilities, second.tokens, second.probabilities, strict=False
    )
    for token, probability, new_token, new in pairs:
        if new_token != token:
            most = new and probability and min(new, 1 - new, probability)
            return [*readings, Reading(token, probability, most, new_token)]
        readings.append(Reading(token, probability, new, None))
    return readings
