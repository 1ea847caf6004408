"""How alike a paraphrase is to its question, through ONNX Runtime so that no torch is needed."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from tokenizers import Encoding, Tokenizer

from ppcv.core.paraphrases.runtime import fetch_file, open_session

_LONGEST_TEXT = 256
_BATCH = 8


class Embedder:
    def __init__(self, name: str) -> None:
        weights, vocabulary = (
            fetch_file(name, file, what="embedding model")
            for file in ("onnx/model.onnx", "tokenizer.json")
        )
        self._tokenizer = Tokenizer.from_file(vocabulary)
        self._tokenizer.enable_truncation(_LONGEST_TEXT)
        self._tokenizer.no_padding()
        self._session = open_session(weights)
        shapes = {each.name: each.shape for each in self._session.get_inputs()}
        self._input_names = list(shapes)
        # A model without a mask would read the padding, and some are exported for one text only.
        takes_batches = "attention_mask" in shapes and shapes["attention_mask"][:1] != [1]
        self._batch = _BATCH if takes_batches else 1

    def similarities(self, original: str, texts: Sequence[str]) -> list[float]:
        """Cosine similarities, rounded so that they are the same on every machine."""
        encodings = [self._tokenizer.encode(text) for text in (original, *texts)]
        reference, *others = (
            vector
            for start in range(0, len(encodings), self._batch)
            for vector in self._embed(encodings[start : start + self._batch])
        )
        return [round(float(vector @ reference), 5) for vector in others]

    def _embed(self, encodings: Sequence[Encoding]) -> Iterator[np.ndarray]:
        lengths = [len(encoding) for encoding in encodings]
        for encoding in encodings:
            encoding.pad(max(lengths))
        inputs = {
            "input_ids": [encoding.ids for encoding in encodings],
            "attention_mask": [encoding.attention_mask for encoding in encodings],
            "token_type_ids": [encoding.type_ids for encoding in encodings],
        }
        feed = {name: np.array(inputs[name], dtype=np.int64) for name in self._input_names}
        for states, length in zip(self._session.run(None, feed)[0], lengths, strict=True):
            mean = states[:length].mean(axis=0)
            yield mean / float(np.linalg.norm(mean))


@cache
def load_embedder(name: str) -> Embedder:
    return Embedder(name)
