"""The old name of a sentence."""

from ppcv.core.gate.messages import unfinished_sentence as unfinished

__all__ = ["unfinished"]
