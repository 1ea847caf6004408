"""Stand-ins for each kind of server, and the models behind them. None is the real thing."""

from tests.standins.backend import Backend, Distribution
from tests.standins.scripted import ReplyingModel, ScriptedModel
from tests.standins.server import StandIn
from tests.standins.simulated import SimulatedModel
from tests.standins.simulated_questions import simulated_questions
from tests.standins.smol import SMOL, SMOL_SHA, smol_tokenizer
from tests.standins.transformers_model import TransformersModel

__all__ = [
    "SMOL",
    "SMOL_SHA",
    "Backend",
    "Distribution",
    "ReplyingModel",
    "ScriptedModel",
    "SimulatedModel",
    "StandIn",
    "TransformersModel",
    "simulated_questions",
    "smol_tokenizer",
]
