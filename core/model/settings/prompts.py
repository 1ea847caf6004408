"""The prompts, each of which ppcv.toml can replace."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from ppcv.core.model.kind import KIND_NAMES, KindName
from ppcv.core.model.settings.secrets import refuse_secrets

# After a LaTeX command, as in \boxed{answer}, braces hold no column's name.
PLACEHOLDER = re.compile(r"(?P<command>\\[A-Za-z]{2,})?\{(?P<name>[^\W\d][\w -]*)\}")
# The one method that has a prompt of its own.
LIKELIHOOD = "likelihood"
THINK_THEN_END = 'Think it through briefly, then end with "The answer is" and '


class Section(BaseModel):
    """A table of ppcv.toml. An unknown key is an error, since it is most likely a typo."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Example(Section):
    """One few-shot exchange."""

    question: str
    response: str


class PromptTemplate(Section):
    """A user turn in which {question} and {choices} are filled in."""

    template: str
    system: str | None = None

    @field_validator("template")
    @classmethod
    def _check_placeholder(cls, template: str) -> str:
        if "{question}" not in template:
            raise ValueError("must contain {question}")
        return template


class KindPrompt(PromptTemplate):
    """A kind's prompt. Its template may also name {context}, {unit} and the row's columns."""

    template: str = "{question}"
    # Or the name of a question set to draw them from.
    examples: tuple[Example, ...] | str = ()
    shots: int | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _check_shots(self) -> Self:
        if not isinstance(self.examples, str) and (self.shots or 0) > len(self.examples):
            raise ValueError('shots needs as many examples, or a file, as in examples = "a.jsonl"')
        return self

    @property
    def column_names(self) -> list[str]:
        """The template's placeholders, apart from {question} and {choices}."""
        found = PLACEHOLDER.findall(self.template)
        return [
            name for command, name in found if not command and name not in ("question", "choices")
        ]


class MathPrompt(KindPrompt):
    template: str = (
        "Solve the problem, showing your working briefly. "
        'End with "The answer is" and the answer.\n\n{question}'
    )


class ChoicePrompt(KindPrompt):
    template: str = "{question}\n{choices}\n\n" + THINK_THEN_END + "the label of one option."


class TextPrompt(KindPrompt):
    template: str = "{question}\n\n" + THINK_THEN_END + "a short answer."


class JsonPrompt(KindPrompt):
    template: str = "{question}\n\nReply with the JSON alone."


class ParaphrasePrompt(PromptTemplate):
    examples: tuple[Example, ...] = ()


class MathParaphrasePrompt(ParaphrasePrompt):
    template: str = (
        "Rewrite this question in different words. Keep every number and fact, "
        'and do not solve it.\n\nQuestion: "{question}"'
    )
    examples: tuple[Example, ...] = (
        Example(
            question="Nora has 14 stamps. She gives 5 stamps to Ben. "
            "How many stamps does Nora have left?",
            response="Nora owns 14 stamps and hands 5 of them to Ben. "
            "How many stamps remain with Nora?",
        ),
        Example(
            question="A van carries 6 crates. There are 20 melons in each crate. "
            "How many melons does the van carry?",
            response="Each crate holds 20 melons, and a van is loaded with 6 crates. "
            "What is the total number of melons in the van?",
        ),
    )


class ChoiceParaphrasePrompt(ParaphrasePrompt):
    template: str = (
        "Rewrite this question in different words. Keep its meaning, "
        'and do not answer it.\n\nQuestion: "{question}"'
    )
    examples: tuple[Example, ...] = (
        Example(
            question="A puddle disappears on a hot day. Which process best explains this?",
            response="On a hot day, a puddle dries up. Which process is the best explanation?",
        ),
        Example(
            question="Which tool is used to measure the mass of a rock?",
            response="To find a rock's mass, which tool should be used?",
        ),
    )


class Prompts(Section):
    """The table [prompts]."""

    model_config = ConfigDict(serialize_by_alias=True)

    math: MathPrompt = MathPrompt()
    choice: ChoicePrompt = ChoicePrompt()
    text: TextPrompt = TextPrompt()
    # The name json is pydantic's.
    json_: JsonPrompt = Field(default=JsonPrompt(), alias="json")
    tool: KindPrompt = KindPrompt()
    open: KindPrompt = KindPrompt()
    judged: KindPrompt = KindPrompt()
    math_paraphrase: MathParaphrasePrompt = MathParaphrasePrompt()
    choice_paraphrase: ChoiceParaphrasePrompt = ChoiceParaphrasePrompt()
    # False: the text as written, as for a model that has no chat template.
    chat: bool = True
    # Passed to the chat template, as in `reasoning_effort = "low"`.
    chat_options: Annotated[dict[str, Any], AfterValidator(refuse_secrets)] = {}
    # None: as the model does by itself.
    thinking: bool | None = None
    thinking_budget: int | None = Field(default=None, ge=1)

    def of_kind(self, kind: KindName) -> KindPrompt:
        """The table [prompts.KIND]. A kind that has none gets the question as written."""
        return getattr(self, "json_" if kind == "json" else kind, None) or KindPrompt()

    @property
    def changed_kinds(self) -> list[KindName]:
        """The kinds whose prompt the user has changed."""
        return [kind for kind in KIND_NAMES if self.of_kind(kind) != _DEFAULTS.of_kind(kind)]


_DEFAULTS = Prompts()
