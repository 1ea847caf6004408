"""Finding the tokenizer of a served model."""

import re
from contextlib import suppress
from functools import lru_cache

from ppcv.core.engines.servers.server import Description
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_COMMIT = re.compile(r"[0-9a-f]{40}")


def is_hub_repository(name: str) -> bool:
    """Whether llama-server's name for a model is that of a repository with a tokenizer."""
    return "/" in name and bool(_HUB_NAME.fullmatch(name)) and "gguf" not in name.lower()


def load_tokenizer(description: Description, name: str | None) -> Tokenizer:
    """The tokenizer that the user names, or else the served model's at its revision."""
    if name:
        return Tokenizer(name)
    name = description.tokenizer_name or description.name
    if not _HUB_NAME.fullmatch(name):
        raise InputError(
            f"The server loaded its model from the folder '{name}', so its tokenizer cannot be "
            "found by name. Give --tokenizer the model's Hub name, or a folder on this machine."
        )
    if description.revision and _COMMIT.fullmatch(description.revision):
        # A mirror or an offline cache may lack that commit. The tokenizer is checked later.
        with suppress(InputError):
            return _at_commit(name, description.revision)
    return Tokenizer(name)


@lru_cache(maxsize=4)
def _at_commit(name: str, commit: str) -> Tokenizer:
    """The tokenizer of this Hub repository at this commit."""
    return Tokenizer(name, revision=commit)
