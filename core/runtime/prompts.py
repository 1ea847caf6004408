"""Building the prompts for a question's variants and for rewording it."""

import re
from dataclasses import replace

from ppcv.core.engines.protocol import Prompt
from ppcv.core.engines.tokenizer import Message, Tokenizer
from ppcv.core.model.keys import question_key
from ppcv.core.model.question import Question
from ppcv.core.model.settings.prompts import Prompts, PromptTemplate

# Small models solve a question instead of rewording it, unless their turn is opened for them.
PARAPHRASE_OPENING = 'Paraphrase: "'

_PLACEHOLDER = re.compile(r"\{(question|choices)\}")


def solve_prompt(tokenizer: Tokenizer, prompts: Prompts, question: Question, text: str) -> Prompt:
    """The prompt for one variant: `text` is the question itself or a paraphrase."""
    template = prompts.choice if question.choices else prompts.math
    prompt = tokenizer.chat_prompt(
        _chat(template, text, _list_choices(question), "{}"),
        options=prompts.chat_options,
        thinking=prompts.thinking,
        affinity=question_key(question.text, question.choices),
    )
    return replace(prompt, thinking_budget=prompts.thinking_budget)


def paraphrase_prompt(tokenizer: Tokenizer, prompts: Prompts, question: Question) -> Prompt:
    template = prompts.choice_paraphrase if question.choices else prompts.math_paraphrase
    # Shown the options, a model rewords them too, or picks one.
    choices = _list_choices(question) if "{choices}" in template.template else ""
    return tokenizer.chat_prompt(
        _chat(template, question.text, choices, PARAPHRASE_OPENING + '{}"'),
        opening=PARAPHRASE_OPENING,
        options=prompts.chat_options,
        affinity=question_key(question.text, question.choices),
    )


def _list_choices(question: Question) -> str:
    pairs = zip(question.labels, question.choices, strict=True)
    return "\n".join(f"({label}) {choice}" for label, choice in pairs)


def _chat(template: PromptTemplate, text: str, choices: str, response_form: str) -> list[Message]:
    messages = [{"role": "system", "content": template.system}] if template.system else []
    for example in template.examples:
        messages += [
            {"role": "user", "content": _fill(template, example.question, "")},
            {"role": "assistant", "content": response_form.format(example.response)},
        ]
    return [*messages, {"role": "user", "content": _fill(template, text, choices)}]


def _fill(template: PromptTemplate, question: str, choices: str) -> str:
    """One pass, so that a placeholder inside a question stays text."""
    text = template.template
    if choices and "{choices}" not in text:
        question = f"{question}\n{choices}"
    if not choices:
        text = text.replace("\n{choices}", "")
    values = {"question": question, "choices": choices}
    return _PLACEHOLDER.sub(lambda found: values[found[1]], text)
