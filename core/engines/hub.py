"""Loading from the Hugging Face Hub or a folder, with failures put in the user's terms."""

import logging
import os
import sys
import threading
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
}
_IMPORTING = threading.Lock()
_IS_TORCH_UNUSED = threading.Event()


def forgo_unused_torch(runs: Iterable[Settings]) -> None:
    """For a process that ends with these runs, since transformers never looks for torch again.

    It imports torch wherever that is installed: seconds and 500 MB, of no use with a server.
    """
    if not any(map(_may_use_torch, runs)):
        _IS_TORCH_UNUSED.set()


def _may_use_torch(run: Settings) -> bool:
    # A user's extractor may load a model of its own.
    return not (run.server and (run.paraphraser or run).server) or bool(run.extractor)


def import_transformers() -> Any:
    """transformers, without its notices. Imported late, since that takes seconds."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    with _IMPORTING, _unused_torch_hidden():
        import transformers

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    return transformers


@contextmanager
def _unused_torch_hidden() -> Iterator[None]:
    if not _IS_TORCH_UNUSED.is_set() or {"torch", "transformers"} & sys.modules.keys():
        yield
        return
    # Python reads this as "not installed". It cannot stay: other libraries take it for the module.
    sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["torch"]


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
