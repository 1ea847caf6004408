"""A real model, run in the plainest way, to check the engines against."""

from ppcv.core.engines.hub import import_transformers
from ppcv.core.engines.tokenizer import Tokenizer
from tests.standins.backend import Distribution
from tests.standins.smol import SMOL

_TOP = 128


class _Full(Distribution):
    def __init__(self, row):
        top = row.topk(_TOP)
        super().__init__(top.indices.tolist(), top.values.tolist())
        self._row = row

    def logprob(self, token_id):
        return self._row[token_id].item()


class TransformersModel:
    """One request at a time, in float32, with a key-value cache for that request alone."""

    is_slow = True

    def __init__(self, name=SMOL):
        self.tokenizer = Tokenizer(str(name))
        self.model = import_transformers().AutoModelForCausalLM.from_pretrained(
            name, dtype="float32"
        )

    def distributions(self, token_ids, start):
        import torch

        cache, read = None, 0
        while True:
            with torch.inference_mode():
                output = self.model(
                    torch.tensor([token_ids[read:]]),
                    cache=cache,
                    use_cache=True,
                    logits_to_keep=len(token_ids) - start + 1,
                )
            cache, read, start = output.cache, len(token_ids), len(token_ids) + 1
            yield from map(_Full, output.logits[0].log_softmax(-1))
