"""A model whose every probability a test writes out."""

import functools
import itertools
import math

from tests.standins.backend import Distribution
from tests.standins.chat import response_start

_CANDIDATES = 24


class ScriptedModel:
    """`next_tokens(prompt_text, response_text)` gives {token text: probability}.

    Each text must be one token; a token id serves too. The response is the assistant's last
    turn, any opening included, and is empty for text that is no chat. An empty or None result
    ends the response. Unlikely tokens fill each list up, so that servers pass their checks.
    """

    def __init__(self, tokenizer, next_tokens):
        self.tokenizer = tokenizer
        self.next_tokens = next_tokens

    def distributions(self, token_ids, start):
        text = self.tokenizer.continuation_text
        boundary = response_start(self.tokenizer, token_ids) or len(token_ids)
        prompt = text(token_ids[:boundary])
        for position in itertools.count(start):
            if position < boundary:
                yield self._distribution(None)
            else:
                yield self._distribution(
                    self.next_tokens(prompt, text(token_ids[boundary:position]))
                )

    def _distribution(self, script):
        script = script or {self.tokenizer.eos_token_id: 0.99}
        ranked = sorted(script.items(), key=lambda pair: -pair[1])
        ids = [self._token_id(token) for token, _ in ranked]
        logprobs = [math.log(probability) for _, probability in ranked]
        spare = (each for each in itertools.count(100) if each not in ids)
        while len(ids) < _CANDIDATES:
            logprobs.append(-18 - len(ids) / 10)
            ids.append(next(spare))
        return Distribution(ids, logprobs)

    def _token_id(self, token):
        if isinstance(token, int):
            return token
        for lead in ("", "\n"):
            token_id = self.tokenizer.encode(lead + token)[-1]
            if self.tokenizer.piece(token_id) == token:
                return token_id
        raise ValueError(f"{token!r} is not one token of {self.tokenizer.name}")


class ReplyingModel(ScriptedModel):
    """A model whose whole response is `respond(prompt_text)`."""

    def __init__(self, tokenizer, respond):
        @functools.lru_cache(1024)
        def steps(prompt):
            ids = tokenizer.encode_after(respond(prompt) or "")
            return {tokenizer.continuation_text(ids[:n]): {t: 0.9} for n, t in enumerate(ids)}

        super().__init__(tokenizer, lambda prompt, response: steps(prompt).get(response))
