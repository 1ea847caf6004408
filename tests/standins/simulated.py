"""A language model made of hashes: very cheap, deterministic and consistent with itself."""

import hashlib
import itertools
import math
import random
from functools import lru_cache

from tests.standins.backend import Distribution
from tests.standins.chat import response_start
from tests.standins.simulated_questions import ASKS, LEADS, STATEMENTS, recognise

_FILLER = (
    "we add the then count each item so next take from with that gives now look at this list "
    "and put them together which leaves more here step check again note how many are in it to "
    "find sum of all those first carry on keep going until done see what remains after adding"
)
_OPENING = 'Paraphrase: "'
_CANDIDATES = 24
_ORDERS = 1021
_SHAPES = 61


class SimulatedModel:
    """Answers `simulated_questions`, and rewords them after the opening `Paraphrase: "`.

    A response is `length` filler tokens (a number, or a range to vary by question), then
    " The answer is N." Its first departure from the path defines its branch. A share `sound` of
    branches reach the right answer under every variant; the others miss it, mostly differently
    for each variant. `accuracy` is that share for branch 0, and is `sound` unless given.
    A path has `fragile` positions at which a paraphrase may prefer the runner-up; with none,
    every question is stable. Another `weights` is another model.
    """

    def __init__(self, tokenizer, *, sound=0.8, accuracy=None, length=40, fragile=3, weights=0):
        self.tokenizer = tokenizer
        self.sound = sound
        self.accuracy = sound if accuracy is None else accuracy
        self.lengths = (length, length) if isinstance(length, int) else length
        self.fragile = fragile
        self.weights = weights
        # Whatever changes the answers must show in any other text too, as new weights would.
        self._identity = _digest(weights, sound, self.accuracy, self.lengths, fragile)
        self._opening = list(tokenizer.encode(_OPENING))
        words = sorted(set(tokenizer.encode(f" {_FILLER}")))
        draws = random.Random(weights)
        self._orders = [tuple(draws.sample(words, _CANDIDATES)) for _ in range(_ORDERS)]
        self._firm = [_shape(draws.uniform(0.55, 0.97)) for _ in range(_SHAPES - 1)]
        self._firm.append(_shape(0.45))
        self._flipped = [_shape(draws.uniform(0.5, 0.8)) for _ in range(_SHAPES)]
        self._barely_flipped = _shape(0.3)
        self._encode = lru_cache(4096)(tokenizer.encode)
        self._choice = lru_cache(4096)(self._choice)

    def distributions(self, token_ids, start):
        boundary = response_start(self.tokenizer, token_ids)
        if boundary is None:
            yield from self._babble(token_ids, start)
            return
        yield from itertools.islice(self._babble(token_ids, start), max(boundary - start, 0))
        turn = self.tokenizer.continuation_text(token_ids[:boundary]).rpartition("user\n")[2]
        opened = boundary + len(self._opening)
        if token_ids[boundary:opened] == self._opening:
            response = itertools.chain(
                (self._choice((token_id,)) for token_id in self._opening),
                self._reword(turn, token_ids, opened),
            )
        else:
            response = self._solve(turn, token_ids, boundary)
        yield from itertools.islice(response, max(start - boundary, 0), None)

    def _babble(self, token_ids, start):
        for position in itertools.count(start):
            state = hash((self._identity, *token_ids[max(position - 4, 0) : position]))
            yield Distribution(self._orders[state % _ORDERS], self._firm[state % _SHAPES], state)

    def _reword(self, turn, token_ids, position):
        text = turn.rpartition('"')[0].partition('"')[2]
        if numbers := recognise(text).numbers:
            parts = [[statement.format(*numbers) for statement in STATEMENTS], ASKS]
        else:
            parts = [[f'{lead}{text}"' for lead in LEADS]]
        for wordings in parts:
            by_start = {ids[0]: ids for ids in map(self._encode, wordings)}
            yield self._choice(tuple(by_start))
            for token_id in by_start.get(token_ids[position], ())[1:]:
                position += 1
                yield self._choice((token_id,))
            position += 1
        yield from itertools.repeat(self._choice((self.tokenizer.eos_token_id,)))

    def _solve(self, turn, token_ids, boundary):
        question = recognise(turn)
        model = self.weights if question.numbers else self._identity
        path = _digest(model, question.key)
        variant = 0 if question.is_original else _digest(turn)
        low, high = self.lengths
        length = low + path % (high - low + 1)
        is_path_sound = _share(path, "sound") < self.accuracy
        fragile = {_digest(path, each) % length for each in range(self.fragile)}
        flips = {
            position: self._flipped[_digest(variant, position) % _SHAPES]
            for position in fragile
            if variant and _share(variant, position, "flips") < 0.6
        }
        if fragile and not is_path_sound:
            # So that every paraphrase leaves a wrong path, wherever it joins it.
            fragile.add(length - 1)
            if variant:
                flips.setdefault(length - 1, self._barely_flipped)

        branch, is_sound = path, is_path_sound
        for position in range(length):
            order = self._orders[hash((branch, position)) % _ORDERS]
            if branch == path and position in flips:
                yield Distribution((order[1], order[0], *order[2:]), flips[position])
            else:
                yield Distribution(order, self._firm[hash((variant, position, branch)) % _SHAPES])
            token_id = token_ids[boundary + position]
            if branch == path and token_id != order[0]:
                branch = _digest(path, position, token_id)
                # Branch 0 under a paraphrase takes these turns by itself, and must keep its fate.
                if position not in fragile or token_id != order[1]:
                    is_sound = _share(branch, "sound") < self.sound

        error = 0 if is_sound else 1 + _digest(branch, variant if branch != path else 0) % 30
        yield from self._conclude(question.answer + error, token_ids, boundary + length)

    def _conclude(self, answer, token_ids, start):
        """State the answer, starting again whenever another token is forced in."""
        ending = (*self._encode(f" The answer is {answer}."), self.tokenizer.eos_token_id)
        said = 0
        for position in itertools.count(start):
            yield self._choice((ending[said],))
            said = (said + 1) % len(ending) if token_ids[position] == ending[said] else 0

    def _choice(self, token_ids):
        """Nearly all the probability, shared about evenly among these tokens."""
        shares = [1 - rank / 100 for rank in range(len(token_ids))]
        logprobs = [math.log(0.9999 * share / sum(shares)) for share in shares]
        order = self._orders[token_ids[0] % _ORDERS]
        others = [each for each in order if each not in token_ids]
        logprobs += [-14 - rank / 4 for rank in range(len(others))]
        return Distribution((*token_ids, *others), logprobs)


def _shape(top):
    """Logprobs in which each token after the first takes a fixed part of what is left."""
    rest = [0.99 * (1 - top) * 0.35 * 0.65**rank for rank in range(_CANDIDATES - 1)]
    return tuple(map(math.log, [top, *rest]))


def _digest(*parts):
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=7).digest())


def _share(*parts):
    return _digest(*parts) / 2**56
