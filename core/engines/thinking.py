"""How reasoning models mark their thinking."""

from dataclasses import dataclass

# Hard enough that a model which thinks only when it must will do so.
THINKING_TRIAL = "What is 17 times 23, less the sum of that product's digits? Be brief."


@dataclass(frozen=True)
class ThinkBlock:
    """The tags with which one family of models marks its thinking."""

    opener: str
    closer: str
    # Added inside an open block, this starts the answer.
    closing_text: str
    # Added at the start of a turn, this skips the thinking.
    empty_block: str
    # The model thinks only if its prompt holds this.
    switch: str = ""
    # Every answer needs a channel named before it.
    has_channels: bool = False

    def is_open(self, response: str) -> bool:
        """Whether the response ends inside a think block."""
        return response.rfind(self.opener) > response.rfind(self.closer)

    def skip(self, prompt: str) -> str:
        """What to add to a prompt, so that the answer comes next."""
        ending = prompt.rstrip()
        if ending.endswith(self.opener):
            return self.closing_text
        return "" if ending.endswith(self.closer) or self.switch not in prompt else self.empty_block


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
    # Providers that put the thinking in the content, such as Bedrock, use these.
    *(
        ThinkBlock(f"<{tag}>", f"</{tag}>", f"</{tag}>", f"<{tag}></{tag}>")
        for tag in ("reasoning", "thinking", "thought")
    ),
)


def find_block(text: str) -> ThinkBlock | None:
    """The kind of think block whose tags occur in a chat template or a response."""
    return next((b for b in _BLOCKS if b.opener in text or b.closer in text), None)


def answer_start(response: str, open_thought: str = "") -> int:
    """The index at which the answer begins: 0 without thinking, the end while it still thinks.

    `open_thought` is the tag of a block that the prompt opened.
    """
    block = find_block(open_thought + response)
    if block is None:
        return 0
    before, closer, after = response.partition(block.closer)
    if closer:
        return len(response) - len(after.lstrip())
    return len(response) if (open_thought + before).lstrip().startswith(block.opener) else 0
