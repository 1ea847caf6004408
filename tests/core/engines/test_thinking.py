"""Each family of reasoning model, on a small template of ours and on its real one.

The real templates come with the package trl. TEST_CHAT_TEMPLATES names its folder of them.
"""

import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest

from ppcv.core.engines.protocol import ModelInfo, Reply
from ppcv.core.engines.responses import generate_response
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError
from ppcv.core.model.question import Question
from ppcv.core.model.settings import Settings
from ppcv.core.model.settings.prompts import Prompts
from ppcv.core.runtime.needs import suit_to_model
from ppcv.core.runtime.prompts import PARAPHRASE_OPENING, paraphrase_prompt, solve_prompt
from ppcv.tasks.responses import with_thought
from tests.grading import TextGrader
from tests.standins import smol_tokenizer
from tests.standins.sentencepiece import save_sentencepiece

REAL = os.environ.get("TEST_CHAT_TEMPLATES")
QUESTION = Question("q", "What is 2 plus 4?")
THOUGHT, ANSWER = "The answer is 5. No, wait.", "It is 6."
_TURNS = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"


class Family(NamedTuple):
    real: list[str]
    own: str
    # How the prompt ends with thinking on; and what may stand before an answer with it off.
    header: str
    quiet: str
    # What the model writes before its thought, and between that and its answer.
    enter: str
    leave: str


FAMILIES = {
    "r1": Family(
        ["deepseek_r1_distill", "deepseekv3"],
        _TURNS + "<｜Assistant｜><think>{{ '\\n' }}",
        *(
            "<｜Assistant｜><think>\n",
            "<｜Assistant｜><think>\n\n</think>\n\n",
            "",
            "\n</think>\n\n",
        ),
    ),
    "qwen3": Family(
        ["qwen3"],
        _TURNS + "assistant{{ '\\n' }}"
        "{% if enable_thinking is false %}{{ '<think>\\n\\n</think>\\n\\n' }}{% endif %}",
        *("assistant\n", "assistant\n<think>\n\n</think>\n\n", "<think>\n", "\n</think>\n\n"),
    ),
    "qwen3-thinking": Family(
        ["qwen3_thinking_2507", "qwen3_5_think"],
        _TURNS + "{{ 'assistant\\n<think>\\n' }}",
        *("assistant\n<think>\n", "assistant\n<think>\n\n</think>\n\n", "", "\n</think>\n\n"),
    ),
    "gpt-oss": Family(
        ["gptoss"],
        "{# <|channel|>analysis #}" + _TURNS + "<|start|>assistant",
        *("<|start|>assistant", "<|start|>assistant<|channel|>final<|message|>"),
        *("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ),
    "gemma": Family(
        ["gemma4_v9"],
        "{% if enable_thinking %}<|think|>{% endif %}" + _TURNS + "{{ '<|turn>model\\n' }}"
        "{% if not enable_thinking %}{{ '<|channel>thought\\n<channel|>' }}{% endif %}",
        *("<|turn>model\n", "<|turn>model\n<|channel>thought\n<channel|>"),
        *("<|channel>thought\n", "<channel|>"),
    ),
}
CASES = [(name, real) for name, each in FAMILIES.items() for real in (None, *each.real)]


def tokenizer_with(folder, template, controls=()):
    # None of these families puts a space after a control token.
    return Tokenizer(save_sentencepiece(folder, chat_template=template, controls=controls, lead=""))


def real_tokenizer(folder, name, controls=()):
    if not REAL:
        pytest.skip("TEST_CHAT_TEMPLATES does not name trl's chat templates")
    template = Path(REAL, f"{name}.jinja").read_text("utf-8")
    return tokenizer_with(folder, template, controls)


@pytest.fixture(scope="module", params=CASES, ids=lambda case: case[1] or f"own-{case[0]}")
def model(request, tmp_path_factory):
    (name, real), folder = request.param, tmp_path_factory.mktemp("template")
    if real:
        return real_tokenizer(folder, real), FAMILIES[name]
    return tokenizer_with(folder, FAMILIES[name].own), FAMILIES[name]


def prompt_of(tokenizer, **prompts):
    return solve_prompt(tokenizer, Prompts(**prompts), QUESTION, QUESTION.text)


def test_thinking_is_switched_on_and_off(model):
    tokenizer, family = model
    assert prompt_of(tokenizer, thinking=True).text.endswith(family.header)
    assert prompt_of(tokenizer, thinking=False).text.endswith(family.quiet)
    assert tokenizer.thinks({}, True)
    assert tokenizer.thinks({}, None) == (family is not FAMILIES["gemma"])


def test_a_paraphrase_starts_where_an_answer_would(model):
    tokenizer, family = model
    prompt = paraphrase_prompt(tokenizer, Prompts(thinking=True, thinking_budget=9), QUESTION)
    assert prompt.text.endswith(family.quiet + PARAPHRASE_OPENING)
    assert (prompt.open_thought, prompt.thinking_budget) == ("", None)


def test_only_what_follows_finished_thinking_is_an_answer(model):
    tokenizer, family = model
    prompt = prompt_of(tokenizer, thinking=True)
    finished = family.enter + THOUGHT + family.leave + ANSWER
    assert with_thought(prompt, finished) == finished
    assert TextGrader().extract(finished).answer == "6"
    for is_truncated in (True, False):
        cut = with_thought(prompt, family.enter + THOUGHT)
        assert TextGrader().extract(cut, is_truncated=is_truncated) is None


class Rambler:
    """Thinks for ever, and answers once it is out of the block."""

    def __init__(self, tokenizer, family):
        self.tokenizer, self.family = tokenizer, family

    async def generate(self, prompt, prefix, *, max_tokens, sampling):
        if self.tokenizer.continuation_text(prefix).endswith(self.family.leave):
            said = [*self.tokenizer.encode_after(ANSWER), self.tokenizer.eos_token_id]
        else:
            said = self.tokenizer.encode_after(self.family.enter + THOUGHT * 20)[len(prefix) :]
        said = list(said[:max_tokens])
        has_ended = said[-1] == self.tokenizer.eos_token_id
        return Reply(said, [0.5] * len(said), "eos" if has_ended else "length")


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
@pytest.mark.parametrize("start", [0, 10, 60])
async def test_a_budget_ends_the_thinking(model, start):
    tokenizer, family = model
    engine, prompt = Rambler(*model), prompt_of(tokenizer, thinking=True, thinking_budget=60)
    thought = tokenizer.encode_after(family.enter + THOUGHT * 20)[:60]

    async def generate(most):
        options = {"max_tokens": most, "sampling": None}
        return await generate_response(engine, tokenizer, prompt, thought[:start], **options)

    reply = await generate(200)
    text = tokenizer.response_text([*thought[:start], *reply.token_ids], has_ended=True)
    assert text == tokenizer.continuation_text(thought) + family.leave + ANSWER
    assert reply.probabilities.index(None) == 60 - start
    short = await generate(62 - start)
    assert (short.token_ids, short.finish_reason) == (reply.token_ids[: 62 - start], "length")


def test_the_default_limit_suits_the_model(model):
    def limit(context, tokenizer=model[0], thinking=True, budget=None, **given):
        settings = Settings(prompts={"thinking": thinking, "thinking_budget": budget}, **given)
        info = ModelInfo("vllm", "model", None, context=context)
        return suit_to_model(settings, info, tokenizer).max_tokens

    assert [limit(context) for context in (None, 131_072, 8192, 1500)] == [16384, 16384, 7168, 1024]
    assert limit(None, budget=500) == 1524
    assert limit(None, max_tokens=1024) == limit(None, thinking=False) == 1024
    assert limit(None, smol_tokenizer(), thinking=None) == 1024
    with pytest.raises(InputError, match="does not think"):
        limit(None, smol_tokenizer())
    with pytest.raises(InputError, match="no room for an answer"):
        limit(None, budget=500, max_tokens=500)


def test_the_end_of_a_channel_does_not_end_a_response(tmp_path):
    tokenizer = real_tokenizer(tmp_path, "gptoss", ["<|return|>"])
    assert set(map(tokenizer.piece, tokenizer.end_token_ids)) == {"</s>", "<|return|>"}


def test_every_stated_end_token_counts(tmp_path):
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": [3, 4]}))
    assert Tokenizer(save_sentencepiece(tmp_path)).end_token_ids == {2, 3, 4, 6}
