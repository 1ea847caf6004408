"""A model that says whether one text follows from another."""

import json
from pathlib import Path

import numpy as np
from safetensors import SafetensorError

from ppcv.core.engines.hub import explain_hub_errors
from ppcv.core.paraphrases.deberta import Deberta
from ppcv.core.paraphrases.runtime import fetch_file, load_tokenizer

_LONGEST_PAIR = 512


class EntailmentModel:
    def __init__(self, name: str) -> None:
        described = Path(fetch_file(name, "config.json", what="judge"))
        with explain_hub_errors(name, what="judge"):
            config = json.loads(described.read_bytes())
            labels = {label.lower(): int(at) for at, label in config.get("id2label", {}).items()}
            if not Deberta.can_run(config) or "entailment" not in labels:
                raise ValueError("it is another kind of model")
            self._entailment = labels["entailment"]
            # A model of two labels has only "not_entailment" beside it.
            self._contradiction = labels.get("contradiction", 1 - self._entailment)
            try:
                self._model = Deberta(config, fetch_file(name, "model.safetensors", what="judge"))
            except (SafetensorError, TypeError) as error:
                raise ValueError(f"its weights cannot be read ({error})") from error
        self._tokenizer = load_tokenizer(name, what="judge")
        # What is asked usually comes last.
        self._tokenizer.enable_truncation(_LONGEST_PAIR, direction="left")

    def agreement(self, premise: str, hypothesis: str) -> float:
        """The probability of entailment, as a share of entailment and contradiction together.

        The model calls a harmless new detail neutral, so that label is left out.
        """
        logits = self._model.logits(self._tokenizer.encode(premise, hypothesis).ids)
        return float(1 / (1 + np.exp(logits[self._contradiction] - logits[self._entailment])))
