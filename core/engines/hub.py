"""Loading from the Hugging Face Hub or a folder, with failures put in the user's terms."""

import importlib
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ppcv.core.common.errors import InputError
from ppcv.core.settings import Settings

_REMEDIES = {
    "model": "Give --model a causal model's Hub name (OWNER/NAME) or its folder.",
    "tokenizer": "Check the model's name, or give --tokenizer a Hub name (OWNER/NAME) or a folder.",
    "embedding model": "Set embedding_model in ppcv.toml to a Hub name or a folder that holds "
    "onnx/model.onnx and tokenizer.json.",
    "judge": "Set judge in ppcv.toml to the Hub name or folder of a DeBERTa-v3 entailment model, "
    'or to "rules" for no model.',
}


def forgo_unused_torch(runs: Iterable[Settings]) -> None:
    """Quiet transformers, and keep torch from it unless a run may use that.

    It imports torch wherever that is installed: seconds and 500 MB, of no use with a server. Both
    changes last as long as the process, so only the command's own process may call this.
    """
    from huggingface_hub.utils.tqdm import disable_progress_bars

    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    if any(map(_may_use_torch, runs)):
        disable_progress_bars()
    elif not {"torch", "transformers"} & sys.modules.keys():
        # Python reads this as "not installed". If it stayed, others would take it for the module.
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            import_transformers()
        finally:
            del sys.modules["torch"]


def _may_use_torch(run: Settings) -> bool:
    # A user's extractor may load a model of its own.
    return not (run.server and (run.paraphraser or run).server) or bool(run.extractor)


def import_transformers() -> Any:
    """Imported late, since that takes seconds."""
    return importlib.import_module("transformers")


@contextmanager
def explain_hub_errors(name: str, *, what: str) -> Iterator[None]:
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
