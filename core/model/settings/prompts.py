"""The prompts, each of which ppcv.toml can replace."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator


class Section(BaseModel):
    """A table of ppcv.toml. An unknown key is an error, since it is most likely a typo."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Example(Section):
    """One few-shot exchange."""

    question: str
    response: str


class PromptTemplate(Section):
    """A user turn in which {question} and {choices} are filled in; other braces are text."""

    template: str
    system: str | None = None
    examples: tuple[Example, ...] = ()

    @field_validator("template")
    @classmethod
    def _shows_the_question(cls, template: str) -> str:
        if "{question}" not in template:
            raise ValueError("must contain {question}")
        return template


class MathPrompt(PromptTemplate):
    template: str = (
        "Solve the problem, showing your working briefly. "
        'End with "The answer is" and the answer.\n\n{question}'
    )


class ChoicePrompt(PromptTemplate):
    template: str = (
        "{question}\n{choices}\n\n"
        'Think it through briefly, then end with "The answer is" and the label of one option.'
    )


class MathParaphrasePrompt(PromptTemplate):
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


class ChoiceParaphrasePrompt(PromptTemplate):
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
    math: MathPrompt = MathPrompt()
    choice: ChoicePrompt = ChoicePrompt()
    math_paraphrase: MathParaphrasePrompt = MathParaphrasePrompt()
    choice_paraphrase: ChoiceParaphrasePrompt = ChoiceParaphrasePrompt()
    # Passed to the chat template, as in `reasoning_effort = "low"`.
    chat_options: dict[str, Any] = {}
    # None: as the model does by itself.
    thinking: bool | None = None
    thinking_budget: int | None = Field(default=None, ge=1)
