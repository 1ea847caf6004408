"""transformers in process. Importing this needs torch, which the extra `local` installs."""

from ppcv.core.engines.embedded.engine import EmbeddedEngine

__all__ = ["EmbeddedEngine"]
