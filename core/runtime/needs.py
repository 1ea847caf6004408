"""What a run asks of its model, and what follows for the run from what that model is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ppcv.core.engines.identity import CANARY_TOP_TOKENS
from ppcv.core.engines.protocol import Engine, ModelInfo
from ppcv.core.engines.servers import Needs
from ppcv.core.engines.servers.token_limit import PROMPT_ROOM
from ppcv.core.engines.thinking import THINKING_TRIAL
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError
from ppcv.core.model.method import Method
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import Ability

PARAPHRASER_NEEDS = Needs(scores=False, top_tokens=CANARY_TOP_TOKENS, max_tokens=1)
_THINKING_TOKENS = 16_384
_LACKS: dict[Ability, str] = {
    "probabilities": "give its tokens' probabilities",
    "continue": "continue from a given start",
    "score": "score a given text",
}
_NO_THINKING = (
    "'{}' does not think with these settings. Take thinking and thinking_budget out of ppcv.toml, "
    'or switch it on: by thinking = true, or chat_options = {{ reasoning_effort = "high" }}.'
)
_WHOLE_METHOD = (
    "For the rest, give --server TGI, vLLM or SGLang, or llama-server together with --tokenizer."
)


def server_needs(
    settings: Settings, methods: Sequence[Method], offered: Sequence[Method] = ()
) -> Needs:
    """What these methods ask of a server. A refusal names those of `offered` that would work."""
    wanted = {each for method in methods for each in method.required_abilities}
    top_tokens = max(settings.top_k * ("continue" in wanted), CANARY_TOP_TOKENS)
    return Needs(
        "score" in wanted,
        top_tokens,
        settings.max_tokens,
        partial(_require_abilities, settings, methods, offered),
        weighs="probabilities" in wanted,
        chat_options=settings.prompts.chat_options,
        thinking=settings.prompts.thinking,
        stop=settings.stop,
        top_p=settings.top_p,
        thinking_tokens=None if "max_tokens" in settings.model_fields_set else _THINKING_TOKENS,
    )


def combined_needs(first: Needs, second: Needs) -> Needs:
    """What a server must be checked for, to serve both. It equals `first` if that covers it."""
    return replace(
        first,
        scores=first.scores or second.scores,
        weighs=first.weighs or second.weighs,
        top_tokens=max(first.top_tokens, second.top_tokens),
        max_tokens=max(first.max_tokens, second.max_tokens),
        thinking_tokens=first.thinking_tokens or second.thinking_tokens,
        stop=first.stop or second.stop,
        top_p=first.top_p or second.top_p,
    )


def suit_to_model(settings: Settings, info: ModelInfo, tokenizer: Tokenizer) -> Settings:
    """The settings with `max_tokens` raised for a model that thinks. InputError if they misfit."""
    prompts = settings.prompts
    thinks = tokenizer.thinks(prompts.chat_options, prompts.thinking)
    if thinks and prompts.thinking is False:
        raise InputError(
            f"The endpoint does not let '{info.name}' stop thinking. Take thinking = false out of "
            'ppcv.toml; chat_options = { reasoning_effort = "low" } may shorten it.'
        )
    if not thinks and (prompts.thinking or prompts.thinking_budget):
        raise InputError(_NO_THINKING.format(info.name))
    if thinks and "max_tokens" not in settings.model_fields_set:
        wanted = (prompts.thinking_budget or 0) + settings.max_tokens
        wanted = wanted if prompts.thinking_budget else _THINKING_TOKENS
        room = info.context - PROMPT_ROOM if info.context else wanted
        most = max(min(wanted, room, info.max_tokens or wanted), settings.max_tokens)
        settings = settings.model_copy(update={"max_tokens": most})
    if (prompts.thinking_budget or 0) >= settings.max_tokens:
        raise InputError(
            f"thinking_budget leaves no room for an answer in {settings.max_tokens} tokens. "
            "Lower it, or raise --max-tokens."
        )
    return settings


async def require_thinking(settings: Settings, engine: Engine, tokenizer: Tokenizer) -> None:
    """Check that a model which should think does so. A template may ignore the switch."""
    if settings.prompts.thinking and "continue" in engine.info.abilities and tokenizer.think_block:
        chat = [{"role": "user", "content": THINKING_TRIAL}]
        prompt = tokenizer.chat_prompt(chat, options=settings.prompts.chat_options, thinking=True)
        start = tokenizer.continuation_text(
            (await engine.generate(prompt, (), max_tokens=8)).token_ids
        )
        if not tokenizer.think_block.is_open(prompt.open_thought + start):
            raise InputError(_NO_THINKING.format(engine.info.name))


def _require_abilities(
    settings: Settings,
    methods: Sequence[Method],
    offered: Sequence[Method],
    abilities: frozenset[Ability],
) -> None:
    """Raise InputError if a method or a setting needs more than these abilities."""
    for method in methods:
        if lacking := sorted(method.required_abilities - abilities):
            working = [m.name for m in offered if m.required_abilities <= abilities]
            raise InputError(
                f"The method {method.name} needs the model to "
                f"{' and to '.join(_LACKS[each] for each in lacking)}, which this chat endpoint "
                f"cannot. These work with it, as --method: {', '.join(working)}. {_WHOLE_METHOD}"
            )
    if settings.prompts.thinking_budget and "continue" not in abilities:
        raise InputError(
            "A chat endpoint's thinking cannot be ended at thinking_budget. Take that out of "
            'ppcv.toml; chat_options = { reasoning_effort = "low" } may shorten it.'
        )
