"""A model that says whether one text follows from another."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors import SafetensorError

from ppcv.core.engines.hub import explain_hub_errors
from ppcv.core.paraphrases.deberta import Deberta
from ppcv.core.paraphrases.runtime import fetch_file, load_tokenizer

_LONGEST_PAIR = 512
_COMMON_WORDS = 30_000


class EntailmentModel:
    def __init__(self, name: str) -> None:
        described = Path(fetch_file(name, "config.json", what="judge"))
        with explain_hub_errors(name, what="judge"):
            config = json.loads(described.read_bytes())
            labels = {label.lower(): int(at) for at, label in config.get("id2label", {}).items()}
            if not Deberta.can_run(config) or "entailment" not in labels:
                raise ValueError("it is another kind of model")
            self._label = labels["entailment"]
            try:
                self._model = Deberta(config, fetch_file(name, "model.safetensors", what="judge"))
            except (SafetensorError, TypeError) as error:
                raise ValueError(f"its weights cannot be read ({error})") from error
        self._tokenizer = load_tokenizer(name, what="judge")
        # What is asked usually comes last.
        self._tokenizer.enable_truncation(_LONGEST_PAIR, direction="left")
        # All words' vectors lean one way, which says nothing about any of them.
        words = min(_COMMON_WORDS, config["vocab_size"])
        self._centre = self._model.embed(range(words // 30, words, 30)).mean(axis=0)

    def entailment(self, premise: str, hypothesis: str) -> float:
        """The probability that the hypothesis follows from the premise."""
        logits = self._model.logits(self._tokenizer.encode(premise, hypothesis).ids)
        odds = np.exp(logits - logits.max())
        return float(odds[self._label] / odds.sum())

    def relatedness(self, word: str, others: Iterable[str]) -> float:
        """The cosine between a word's embedding and the nearest of the others'."""
        return float((np.array([*map(self._vector, others)]) @ self._vector(word)).max())

    def _vector(self, word: str) -> np.ndarray:
        """A word's centred embedding, of length 1."""
        ids = self._tokenizer.encode(word, add_special_tokens=False).ids
        vector = (self._model.embed(ids or [0]) - self._centre).sum(axis=0)
        return np.asarray(vector / np.linalg.norm(vector))
