"""A question as the stages see it, and with its gold as scoring sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ppcv.core.model.keys import question_key
from ppcv.core.model.kind import KindName


class Turn(NamedTuple):
    """A message of a conversation. Its role is system, user or assistant."""

    role: str
    content: str


@dataclass(frozen=True)
class Question:
    """What the model may be shown. The gold answer is left out on purpose.

    Only `text` is ever paraphrased. Labels without choices are a set's few fixed answers.
    """

    question_id: str
    text: str
    choices: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    paraphrases: tuple[str, ...] = ()
    kind: KindName = "math"
    # In its set, an answer may be several options at once.
    is_multi_select: bool = False
    system_turn: str | None = None
    earlier_turns: tuple[Turn, ...] = ()
    passage: str | None = None
    unit: str | None = None
    # The tools that the model may call: a JSON list in OpenAI's layout.
    tools: str | None = None
    # What the prompt takes from the row's other columns, and from a file of examples.
    template_values: Mapping[str, str] = field(default_factory=dict, hash=False)
    example_turns: tuple[Turn, ...] = ()
    # The same examples, for a prompt after which the options are scored.
    scored_example_turns: tuple[Turn, ...] = ()
    stored_key: str | None = None

    def __post_init__(self) -> None:
        if self.labels:
            object.__setattr__(self, "kind", "choice")

    @cached_property
    def key(self) -> str:
        """A hash of what is asked, by which runs share cached calls and pair their questions."""
        context = [self.system_turn, self.earlier_turns, self.passage, self.unit]
        if self.tools:
            context.append(self.tools)
        return self.stored_key or question_key(self.text, self.choices, *context)


@dataclass(frozen=True)
class GoldQuestion:
    """A question together with what only scoring may see."""

    question: Question
    gold: str | None
    # A corrections file leaves it out of scoring.
    is_excluded: bool = False
    # The file's own columns, for a user's scorer.
    row: Mapping[str, object] = field(default_factory=dict, hash=False)
