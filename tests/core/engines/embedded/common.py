import asyncio

import pytest
import torch


def together(calls):
    async def gather():
        return await asyncio.gather(*calls)

    return asyncio.run(gather())


@torch.inference_mode()
def plain_probabilities(model, prompt, continuation):
    """One unbatched forward pass with no cache: the distribution before each continuing token."""
    token_ids = torch.tensor([[*prompt, *continuation[:-1]]], device=model.device)
    logits = model(token_ids, use_cache=False).logits[0, len(prompt) - 1 :]
    return logits.float().softmax(-1).cpu()


def assert_greedy(reply, model, prompt, tolerance):
    plain = plain_probabilities(model, prompt, reply.token_ids)
    own = plain[range(len(plain)), reply.token_ids].tolist()
    assert reply.probabilities == pytest.approx(own, abs=tolerance)
    # In half precision a near tie may fall either way.
    assert own == pytest.approx(plain.max(-1).values.tolist(), abs=tolerance)
    return plain.argmax(-1).tolist()


def assert_scored(reply, model, prompt, tolerance):
    plain = plain_probabilities(model, prompt, reply.token_ids)
    rows = range(len(plain))
    assert reply.probabilities == pytest.approx(
        plain[rows, reply.token_ids].tolist(), abs=tolerance
    )
    for expected in (plain.max(-1).values, plain[rows, reply.top_token_ids]):
        assert reply.top_probabilities == pytest.approx(expected.tolist(), abs=tolerance)
