"""How reasoning models mark their thinking, and holding that to a budget."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ppcv.core.engines.protocol import Engine, Prompt, Reply, Sampling

if TYPE_CHECKING:
    from ppcv.core.engines.tokenizer import Tokenizer


@dataclass(frozen=True)
class ThinkBlock:
    opener: str
    closer: str
    # What leads from inside the block to the answer, and from the start of a turn to the answer.
    way_out: str
    way_past: str
    # The model thinks only if its prompt holds this.
    switch: str = ""
    # Every answer needs a channel named before it.
    has_channels: bool = False

    def is_open(self, response: str) -> bool:
        return response.rfind(self.opener) > response.rfind(self.closer)

    def skip(self, prompt: str) -> str:
        """What to add to a prompt, so that the answer comes next."""
        ending = prompt.rstrip()
        if ending.endswith(self.opener):
            return self.way_out
        return "" if ending.endswith(self.closer) or self.switch not in prompt else self.way_past


_FINAL = "<|channel|>final<|message|>"
THINK = ThinkBlock("<think>", "</think>", "\n</think>\n\n", "<think>\n\n</think>\n\n")
_BLOCKS = (
    ThinkBlock(
        "<|channel|>analysis",
        "<|channel|>final",
        f"<|end|><|start|>assistant{_FINAL}",
        _FINAL,
        has_channels=True,
    ),
    ThinkBlock(
        "<|channel>thought",
        "<channel|>",
        "<channel|>",
        "<|channel>thought\n<channel|>",
        "<|think|>",
    ),
    ThinkBlock("<seed:think>", "</seed:think>", "</seed:think>", "<seed:think></seed:think>"),
    ThinkBlock("[THINK]", "[/THINK]", "[/THINK]", "[THINK][/THINK]"),
    THINK,
)


def find_block(template: str) -> ThinkBlock | None:
    """The kind of block that a chat template knows."""
    return next((b for b in _BLOCKS if b.opener in template or b.closer in template), None)


async def generate_within_budget(
    engine: Engine,
    tokenizer: Tokenizer,
    prompt: Prompt,
    prefix: tuple[int, ...],
    *,
    max_tokens: int,
    sampling: Sampling | None,
) -> Reply:
    """Like Engine.generate, but a block still open after the prompt's budget is closed by force.

    The forced tokens have no probability, since the model did not choose them.
    """
    room = max_tokens if prompt.thinking_budget is None else prompt.thinking_budget - len(prefix)
    reply = Reply([], [], "length")
    if room > 0:
        count = min(room, max_tokens)
        reply = await engine.generate(prompt, prefix, max_tokens=count, sampling=sampling)
    if reply.finish_reason == "eos" or room >= max_tokens:
        return reply
    forced = _way_out(tokenizer, prompt, (*prefix, *reply.token_ids))
    token_ids = [*reply.token_ids, *forced][:max_tokens]
    probabilities = [*reply.probabilities, *[None] * len(forced)][:max_tokens]
    rest = Reply([], [], "length")
    if left := max_tokens - len(token_ids):
        # The answer must not repeat the random draws of the thinking.
        again = sampling and replace(sampling, seed=sampling.seed ^ 1)
        rest = await engine.generate(prompt, (*prefix, *token_ids), max_tokens=left, sampling=again)
    return Reply(
        token_ids + rest.token_ids,
        probabilities + rest.probabilities,
        rest.finish_reason,
        is_retokenized=reply.is_retokenized or rest.is_retokenized,
    )


def _way_out(tokenizer: Tokenizer, prompt: Prompt, response: tuple[int, ...]) -> tuple[int, ...]:
    block, text = tokenizer.think_block, tokenizer.continuation_text(response)
    if block is None or not block.is_open(prompt.open_thought + text):
        return ()
    # The model may have begun to leave by itself.
    begun = max(n for n in range(len(block.way_out)) if text.endswith(block.way_out[:n]))
    return tokenizer.encode_after(block.way_out[begun:])
