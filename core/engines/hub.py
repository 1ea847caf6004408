"""Loading from the Hugging Face Hub or a folder, with failures put in the user's terms."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ppcv.core.model.errors import InputError

_REMEDIES = {
    "model": "Give --model a causal model's Hub name (OWNER/NAME) or its folder.",
    "tokenizer": "Check the model's name, or give --tokenizer a Hub name (OWNER/NAME) or a folder.",
    "embedding model": "Set embedding_model in ppcv.toml to a Hub name or a folder that holds "
    "onnx/model.onnx and tokenizer.json.",
    "judge": "Set judge in ppcv.toml to the Hub name or folder of a DeBERTa-v3 entailment model, "
    'or to "rules" for no model.',
}


def import_transformers() -> Any:
    """Import transformers on first use, since that takes seconds."""
    return importlib.import_module("transformers")


@contextmanager
def explain_hub_errors(name: str, *, what: str) -> Iterator[None]:
    """Turn a failure to load `name` into an InputError. `what` is a key of _REMEDIES."""
    from huggingface_hub.errors import GatedRepoError

    try:
        yield
    except (OSError, ValueError) as error:
        if isinstance(error, GatedRepoError) or isinstance(error.__cause__, GatedRepoError):
            raise InputError(
                f"'{name}' is a gated repository. Accept its terms at "
                f"https://huggingface.co/{name}, then set HF_TOKEN or run `hf auth login`. "
                "With a server, --tokenizer can name a local copy instead."
            ) from error
        cause = next((line for line in str(error).splitlines() if line.strip()), "no reason given")
        raise InputError(
            f"Cannot load the {what} '{name}': {cause.rstrip('. ')}. {_REMEDIES[what]}"
        ) from error
