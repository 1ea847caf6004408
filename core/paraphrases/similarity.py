"""How alike a paraphrase is to its question, through ONNX Runtime so that no torch is needed."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ppcv.core.paraphrases.runtime import fetch_file, load_tokenizer, open_session

_LONGEST_TEXT = 256


class Embedder:
    def __init__(self, name: str) -> None:
        self._session = open_session(fetch_file(name, "onnx/model.onnx", what="embedding model"))
        self._tokenizer = load_tokenizer(name, what="embedding model")
        self._tokenizer.enable_truncation(_LONGEST_TEXT)

    def similarities(self, original: str, texts: Sequence[str]) -> list[float]:
        """Each text's cosine similarity to the original, rounded to be equal on every machine."""
        reference = self._embed(original)
        return [round(float(self._embed(text) @ reference), 5) for text in texts]

    def _embed(self, text: str) -> np.ndarray:
        encoding = self._tokenizer.encode(text)
        inputs = {
            "input_ids": encoding.ids,
            "attention_mask": encoding.attention_mask,
            "token_type_ids": encoding.type_ids,
        }
        feed = {each.name: [inputs[each.name]] for each in self._session.get_inputs()}
        mean = self._session.run(None, feed)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean))


@cache
def load_embedder(name: str) -> Embedder:
    return Embedder(name)
