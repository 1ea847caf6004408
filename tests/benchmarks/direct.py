"""The ppcv command on the simulated model called directly, with no HTTP and no embedding model.

It answers as TGI does: scores come without top tokens, so the probe makes its one-token calls.
"""

import asyncio
import math
from contextlib import contextmanager
from unittest.mock import patch

from ppcv.core.engines.protocol import ModelInfo, Reply
from tests.benchmarks.commands import LENGTHS
from tests.standins import SimulatedModel, smol_tokenizer
from tests.standins.backend import decode

# Never contacted.
SERVER = "http://127.0.0.1:9"


class DirectEngine:
    info = ModelInfo("tgi", "simulated", None)
    capacity = 128

    def __init__(self):
        self.tokenizer = smol_tokenizer()
        self.replicas = [self]
        self._model = SimulatedModel(self.tokenizer, sound=0.8, length=LENGTHS)

    async def generate(self, prompt, prefix, *, max_tokens, sampling=None):
        decoded = await self._decode(prompt, prefix, max_tokens=max_tokens, sampling=sampling)
        return _reply(_chosen(decoded.steps), "eos" if decoded.has_ended else "length")

    async def score(self, prompt, continuation):
        start = len(prompt.token_ids)
        decoded = await self._decode(prompt, continuation, max_tokens=0, score_from=start)
        return _reply(_chosen(decoded.prefill))

    async def top_tokens(self, prompt, prefix, *, count):
        [step] = (await self._decode(prompt, prefix, max_tokens=1)).steps
        return _reply(step.distribution.top(count))

    async def close(self):
        pass

    async def _decode(self, prompt, prefix, **options):
        await asyncio.sleep(0)
        return decode(self._model, prompt.token_ids + tuple(prefix), **options)


class SharedWords:
    def similarities(self, original, texts):
        words = set(original.split())
        return [round(len(words & set(text.split())) / len(words), 5) for text in texts]


def _chosen(steps):
    return [(step.token_id, step.logprob) for step in steps]


def _reply(tokens, *ending):
    return Reply([token for token, _ in tokens], [math.exp(log) for _, log in tokens], *ending)


@contextmanager
def direct_model():
    async def connect(*_, **__):
        return DirectEngine()

    with (
        patch("ppcv.core.runtime.models.connect", connect),
        patch.dict("os.environ", PPCV_JUDGE="rules"),
        patch("ppcv.core.paraphrases.similarity.Embedder", lambda name: SharedWords()),
    ):
        yield


if __name__ == "__main__":
    from ppcv.cli.main import main

    with direct_model():
        main()
