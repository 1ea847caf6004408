"""How alike a paraphrase is to its question, through ONNX Runtime so that no torch is needed."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from tokenizers import Encoding, Tokenizer

from ppcv.core.common.errors import InputError
from ppcv.core.engines.hub import explain_hub_errors

_LONGEST_TEXT = 256
_BATCH = 8


class Embedder:
    def __init__(self, name: str) -> None:
        # It starts reporting to its maker as it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        with explain_hub_errors(name, what="embedding model"):
            weights, vocabulary = (_fetch(name, f) for f in ("onnx/model.onnx", "tokenizer.json"))
        self._tokenizer = Tokenizer.from_file(vocabulary)
        self._tokenizer.enable_truncation(_LONGEST_TEXT)
        self._tokenizer.no_padding()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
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


def _fetch(name: str, file: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if Path(name).is_dir():
        if not (Path(name) / file).is_file():
            raise InputError(f"The embedding model's folder {name} lacks {file}. Add that file.")
        return str(Path(name) / file)
    # The copy at hand comes first, so that weights do not change under a series of nights.
    cached = try_to_load_from_cache(name, file)
    return cached if isinstance(cached, str) else hf_hub_download(name, file)
