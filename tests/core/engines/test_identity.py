"""Which servers count as one model, and what is said when that is in doubt."""

import random

import pytest

from ppcv.core.engines.identity import Identity
from ppcv.core.engines.protocol import ModelInfo, Served


def seen(*, noise=0.0, step=0.0, shift=0.0, seed=0, **served):
    """One model's canaries, with a server's noise and rounding, and a `shift` for other weights."""
    model, change, server = random.Random(0), random.Random(1), random.Random(seed + 2)

    def canary():
        logits = [model.uniform(10, 20) + change.gauss(0, shift) for _ in range(5)]
        logits = [each + server.gauss(0, noise) for each in logits]
        logits = [round(each / step) * step if step else each for each in logits]
        return {str(token): logit - 21.2345 for token, logit in enumerate(logits)}

    info = ModelInfo("vllm", "model", None, served=Served(**served))
    first = [canary() for _ in range(8)]
    model.seed(0)
    change.seed(1)
    again = [canary() for _ in range(8)]
    return Identity(info, None, first, noise=Identity(info, None, first).distance_to(again))


@pytest.mark.parametrize(
    "server", [{"noise": 1e-5}, {"noise": 0.1}, {"noise": 0.03, "step": 1 / 16}]
)
def test_an_unchanged_server_is_known_again(server):
    assert all(seen(**server).matches(seen(seed=seed, **server)) for seed in range(200))


def test_an_idle_half_precision_server_may_be_busy_next_time():
    idle = seen(step=1 / 16)
    assert idle.noise == 0
    assert idle.matches(Identity(idle.info, None, seen(step=1 / 16, noise=0.05).canaries))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"shift": 0.02}),
        ({}, {"step": 1 / 16, "noise": 0.04}),
        ({"step": 1 / 128}, {"step": 1 / 16, "noise": 0.04}),
        ({"fingerprint": "a"}, {"fingerprint": "b", "noise": 0.04}),
        ({"quantization": "16 bits"}, {"quantization": "8 bits"}),
        ({"noise": 0.05}, {"noise": 0.05, "shift": 0.5}),
    ],
)
def test_a_change_is_not_put_down_to_noise(before, after):
    assert not seen(**before).matches(seen(**after))
    assert not seen(**after).matches(seen(**before))
