"""What every run loads, so that the processes forked from this one need not."""

import onnxruntime  # noqa: F401

import ppcv.flows  # noqa: F401
from ppcv.core.engines.servers.served_tokenizer import load_tokenizer
from ppcv.core.engines.servers.server import Description
from tests.standins import SMOL, SMOL_SHA

load_tokenizer(Description("tgi", SMOL, SMOL, SMOL_SHA), None)
