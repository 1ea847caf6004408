"""Loading from the Hugging Face Hub or a folder, with failures put in the user's terms."""

import importlib
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ppcv.core.engines.deferred import read_note
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import ModelSettings, Settings

_REMEDIES = {
    "model": "Give --model a causal model's Hub name (OWNER/NAME) or its folder.",
    "tokenizer": "Check the model's name, or give --tokenizer a Hub name (OWNER/NAME) or a folder.",
    "embedding model": "Set embedding_model in ppcv.toml to a Hub name or a folder that holds "
    "onnx/model.onnx and tokenizer.json.",
    "judge": "Set judge in ppcv.toml to the Hub name or folder of a DeBERTa-v3 entailment model, "
    'or to "rules" for no model.',
}


def quiet_libraries() -> None:
    """For the command's own process: these last as long as it does."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    # Huge pages for the weights, which a CPU reads whole in every step.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def forgo_unused_torch(runs: Sequence[Settings]) -> None:
    """Quiet transformers, and keep torch from it unless a run may use that.

    It imports torch wherever that is installed: seconds and 500 MB, of no use with a server. Both
    changes last as long as the process, so only the command's own process may call this.
    """
    from huggingface_hub.utils.tqdm import disable_progress_bars

    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # Huge pages for the weights, which a CPU reads whole in every step.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if any(_embedded_in(run) or run.extractor for run in runs):
        disable_progress_bars()
    if not any(map(_may_use_torch, runs)) and not {"torch", "transformers"} & sys.modules.keys():
        # Python reads this as "not installed". If it stayed, others would take it for the module.
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            import_transformers()
        finally:
            del sys.modules["torch"]


def readmit_torch() -> None:
    """transformers decides once whether it has torch, so one that went without is imported anew."""
    if "transformers" in sys.modules and not import_transformers().is_torch_available():
        for name in [name for name in sys.modules if name.partition(".")[0] == "transformers"]:
            del sys.modules[name]


def _may_use_torch(run: Settings) -> bool:
    """From its start. A user's extractor may load a model of its own."""
    return bool(run.extractor) or not all(read_note(model, run) for model in _embedded_in(run))


def _embedded_in(run: Settings) -> list[ModelSettings]:
    return [model for model in (run, run.paraphraser or run) if not model.server]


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
