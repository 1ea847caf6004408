"""The small model whose tokenizer the stand-ins use."""

from functools import cache

from ppcv.core.engines.tokenizer import Tokenizer

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOL_SHA = "12fd25f77366fa6b3b4b768ec3050bf629380bac"


@cache
def smol_tokenizer():
    return Tokenizer(SMOL, revision=SMOL_SHA)
