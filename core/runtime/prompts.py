"""Building the prompts for a question's variants, for scoring its options and for rewording it."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from ppcv.core.engines.protocol import Prompt
from ppcv.core.engines.tokenizer import Message, Tokenizer
from ppcv.core.model.question import Question, Turn
from ppcv.core.model.settings.prompts import PLACEHOLDER, Example, Prompts
from ppcv.core.scoring import kind_named

# Small models solve a question instead of rewording it, unless their turn is opened for them.
PARAPHRASE_OPENING = 'Paraphrase: "'


def solve_prompt(
    tokenizer: Tokenizer,
    prompts: Prompts,
    question: Question,
    text: str,
    stop: tuple[str, ...] = (),
) -> Prompt:
    """The prompt for one variant: `text` is the question itself or a paraphrase."""
    turns = conversation(prompts, replace(question, text=text))
    prompt = _render(tokenizer, prompts, turns, question)
    return replace(prompt, thinking_budget=prompts.thinking_budget, stop=stop)


def likelihood_prompt(
    tokenizer: Tokenizer, prompts: Prompts, question: Question
) -> tuple[Prompt, list[str]]:
    """The prompt, and the text that stands for each option after it."""
    *earlier, last = conversation(prompts, question, is_scored=True)
    # A space belongs to the token that follows it.
    turns = [*earlier, last._replace(content=last.content.rstrip(" "))]
    unthinking = prompts.model_copy(update={"thinking": False})
    prompt = _render(tokenizer, unthinking, turns, question)
    is_chat = prompts.chat and tokenizer.has_chat_template
    gap = "" if is_chat or prompt.text.endswith("\n") else " "
    return prompt, [gap + text for text in scored_texts(prompts, question)]


def scored_texts(prompts: Prompts, question: Question) -> tuple[str, ...]:
    """The text that is scored for each option: its label if the prompt lists them, else itself."""
    template = template_for(prompts, question, is_scored=True)
    return (
        question.labels
        if _lists_options(template, question)
        else question.choices or question.labels
    )


def paraphrase_prompt(tokenizer: Tokenizer, prompts: Prompts, question: Question) -> Prompt:
    """The prompt that asks for a paraphrase. It leaves out the context, which is never reworded."""
    prompt = kind_named(question.kind).paraphrase_prompt(prompts)
    # Shown the options, a model rewords them too, or picks one.
    options = (question.choices, question.labels) if "{choices}" in prompt.template else ((), ())
    turns = [Turn("system", prompt.system)] if prompt.system else []
    turns += _exchanges(prompt.template, prompt.examples, question, PARAPHRASE_OPENING + '{}"')
    turns.append(Turn("user", fill(prompt.template, Question("", question.text, *options))))
    return tokenizer.chat_prompt(
        as_messages(turns),
        opening=PARAPHRASE_OPENING,
        options=prompts.chat_options,
        affinity=question.key,
    )


def template_for(prompts: Prompts, question: Question, *, is_scored: bool = False) -> str:
    """The template of the user's turn: the user's own, or else that of the question's kind."""
    return kind_named(question.kind).template(prompts, question, is_scored=is_scored)


def conversation(prompts: Prompts, question: Question, *, is_scored: bool = False) -> list[Turn]:
    """All that the model is shown. If `is_scored`, an option is to follow, and not a response."""
    prompt = prompts.of_kind(question.kind)
    template = template_for(prompts, question, is_scored=is_scored)
    system = "\n\n".join(filter(None, (prompt.system, question.system_turn)))
    given = () if isinstance(prompt.examples, str) else prompt.examples[: prompt.shots]
    return [
        *([Turn("system", system)] if system else []),
        *_exchanges(template, given, question, "{}"),
        *(question.scored_example_turns if is_scored else question.example_turns),
        *question.earlier_turns,
        Turn("user", fill(template, question, is_scored=is_scored)),
    ]


def as_plain_text(turns: Sequence[Turn]) -> str:
    """The turns as one text, for a model with no chat template. A blank line parts exchanges."""
    text = ""
    for role, content in turns:
        gap = "\n\n" if role != "assistant" else "" if text[-1:].isspace() else " "
        text += gap + content if text else content
    return text


def fill(template: str, question: Question, *, is_scored: bool = False) -> str:
    """Fill in a template. Options, a unit or a passage with no placeholder join the question."""
    text, passage, values = question.text, question.passage or "", question.template_values
    choices = ", ".join(question.labels)
    if question.choices:
        pairs = zip(question.labels, question.choices, strict=True)
        choices = "\n".join(f"({label}) {choice}" for label, choice in pairs)
        text += "" if is_scored or _lists_options(template, question) else f"\n{choices}"
    if question.unit and "{unit}" not in template:
        text += f"\nGive the answer in {question.unit}."
    shown = "\n".join(values.values())
    if "{context}" not in template and not all(part in shown for part in passage.split("\n\n")):
        text = f"{passage}\n\n{text}"
    own = {"question": text, "choices": choices}
    filled = {"context": passage, "unit": question.unit or "", **values, **own}

    def value(found: re.Match[str]) -> str:
        command, name = found["command"] or "", found["name"]
        is_text = name not in filled or (command and name not in own)
        return found[0] if is_text else command + filled[name]

    # One pass, so that a placeholder inside a question stays text.
    return PLACEHOLDER.sub(value, template if choices else template.replace("\n{choices}", ""))


def _lists_options(template: str, question: Question) -> bool:
    """Whether the template shows the options, through {choices} or through their own columns."""
    columns = set(question.template_values.values())
    return "{choices}" in template or {*question.choices} <= columns


def _exchanges(
    template: str, examples: Sequence[Example], question: Question, response_form: str
) -> list[Turn]:
    """A user's turn and an assistant's for each few-shot example."""
    turns = []
    for example in examples:
        asked = Question("", example.question, template_values=question.template_values)
        turns.append(Turn("user", fill(template, asked)))
        turns.append(Turn("assistant", response_form.format(example.response)))
    return turns


def _render(
    tokenizer: Tokenizer, prompts: Prompts, turns: Sequence[Turn], question: Question
) -> Prompt:
    """The turns under the model's chat template. With tools, the server applies that template."""
    if not (question.tools or (prompts.chat and tokenizer.has_chat_template)):
        turns = [Turn("user", as_plain_text(turns))]
    return tokenizer.chat_prompt(
        as_messages(turns),
        options=prompts.chat_options,
        thinking=prompts.thinking,
        affinity=question.key,
        use_template=prompts.chat,
        tools=json.loads(question.tools or "[]"),
    )


def as_messages(turns: Sequence[Turn]) -> list[Message]:
    return [turn._asdict() for turn in turns]
