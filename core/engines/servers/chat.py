"""Any OpenAI-compatible chat endpoint."""

import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from ppcv.core.engines.chat_request import ChatRequest, with_thinking_switch
from ppcv.core.engines.protocol import ModelInfo, Prompt, Reply, Sampling
from ppcv.core.engines.servers.chat_prompts import ChatPrompts
from ppcv.core.engines.servers.chat_route import MOST_STOPS, TRIAL, ChatRoute, Fields
from ppcv.core.engines.servers.completions import SHORT_LIMIT, Completion, id_of, refusal_reply
from ppcv.core.engines.servers.faults import ForbiddenError, RefusedError
from ppcv.core.engines.servers.logprobs import ids_and_probabilities, likeliest
from ppcv.core.engines.servers.server import (
    Cards,
    Description,
    LaunchFlags,
    Needs,
    Server,
    seeded_parameters,
)
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.engines.timing import timed_call
from ppcv.core.model.errors import InputError, QuestionError

log = logging.getLogger(__name__)

NOT_A_SERVER = (
    "Give --server the root URL of TGI, vLLM, SGLang or llama-server, as in "
    "http://localhost:8080, or an OpenAI-compatible base URL together with --model."
)
# For a paraphrase from a model whose thinking cannot be switched off.
_THINKING_ROOM = 4096
_FILTERED = re.compile(r"(?i)flagged|moderation|content.(filter|policy|management)|usage polic")
# The lengths at which a context usually ends.
_ROUND_LENGTHS = {2**power - less for power in range(9, 21) for less in (0, 1)}


@dataclass(frozen=True)
class Chat(Server):
    tokenizer: ChatPrompts
    needs: Needs = field(kw_only=True)
    # By their thinking fields, as JSON.
    _routes: dict[str, ChatRoute] = field(default_factory=dict)

    flags = LaunchFlags(
        context="context length (llama-server: --ctx-size; Ollama: OLLAMA_CONTEXT_LENGTH)",
        tools="its tool parser on (llama-server: --jinja)",
    )

    @classmethod
    async def recognise(cls, transport: Transport, cards: Cards) -> Description:
        names, wanted = tuple(card["id"] for card in cards), transport.model.model
        if not wanted and len(names) != 1:
            some = f"lists {len(names)} models. Give --model one, such as {', '.join(names[:10])}."
            none = f"is no inference server that describes itself. {NOT_A_SERVER}"
            raise InputError(f"What answers at {transport.url} {some if names else none}")
        is_root = not urlsplit(transport.given_url).path
        return Description(
            "chat",
            wanted or names[0],
            served_name=wanted or names[0],
            chat_base="/v1" if names or is_root or transport.url != transport.given_url else "",
            listed_names=names,
            takes_template_options=any(card.get("owned_by") == "llamacpp" for card in cards),
        )

    @property
    def info(self) -> ModelInfo:
        info, reported_model = super().info, self._route().reported_model
        has_logprobs = "logprobs" not in self._route_of_run.capabilities.refused
        return replace(
            info,
            revision=None if reported_model == info.name else reported_model,
            abilities=frozenset({"probabilities"} if has_logprobs else ()),
        )

    async def negotiate(self) -> "Chat":
        """Find the options that the endpoint takes, whether it thinks, and its token limits."""
        prompts, needs = self.tokenizer, self.needs
        if (await self._route().discover(needs)).thinks:
            with suppress(RefusedError):
                quiet = await self._route(needs.chat_options, thinking=False).discover(needs)
                prompts.can_stop_thinking = not quiet.thinks
        route = self._route_of_run
        prompts.thinks_in_this_run = (await route.discover(needs)).thinks
        if "temperature" in route.capabilities.refused:
            log.warning("%s takes no temperature, so no response is greedy.", self.subject)
        if needs.top_p:
            sampled = _sampling_fields(Sampling(0, 0.7, top_p=needs.top_p))
            await self.transport.retry(partial(route.send_short, TRIAL, sampled))
        description = replace(
            self.description,
            max_new_tokens=await route.token_limit(needs),
            max_total_tokens=await self._ollama_context() or self.description.max_total_tokens,
        )
        return replace(self, description=description)

    async def generate(
        self, prompt: Prompt, prefix: tuple[int, ...], max_tokens: int, sampling: Sampling | None
    ) -> Reply:
        chat = ChatRequest.from_prompt(prompt)
        route = self._route(chat.options, thinking=chat.thinking)
        capabilities = await route.discover(self.needs)
        if chat.opening and capabilities.thinks:
            max_tokens += _THINKING_ROOM
            max_tokens = min(max_tokens, self.description.max_new_tokens or max_tokens)
        is_sent_stop = bool(prompt.stop) and not chat.tools and "stop" not in capabilities.refused
        fields = _sampling_fields(sampling) | (
            {"tools": chat.tools}
            if chat.tools
            else {"logprobs": True, "stop": prompt.stop[:MOST_STOPS] or None}
        )
        try:
            completion = await route.send(chat.messages, max_tokens, fields)
            if is_sent_stop and completion.ended_in_thinking:
                # It did not think in the trial. From now on, only we look for stop strings.
                capabilities.refused.add("stop")
                completion = await route.send(chat.messages, max_tokens, fields)
        except (ForbiddenError, RefusedError) as error:
            if isinstance(error, ForbiddenError):
                # If it is about the key, this fails too.
                await self.ping()
            if not _FILTERED.search(error.detail):
                message = f"{self.subject} refuses the request ({error.detail})."
                raise RefusedError(message, error.detail) from None
            return refusal_reply(error.detail)
        if await self._was_prompt_truncated(route, chat, completion):
            raise QuestionError(
                f"{self.subject} cut the prompt to fit its context, and answered what was left. "
                f"Launch it with a higher {self.flags.context}."
            )
        return completion.as_reply(chat.opening, has_tools=prompt.has_tools)

    async def chat(self, prompt: Prompt, max_tokens: int, sampling: Sampling | None) -> Reply:
        return await self.generate(prompt, (), max_tokens, sampling)

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], count: int) -> Reply:
        """The first token's top logprobs or, without logprobs, one id for a short response."""
        route, messages = self._route(), ChatRequest.from_prompt(prompt).messages
        needs_text = route.capabilities.thinks or "top_logprobs" in route.capabilities.refused
        fields = {"logprobs": True, "top_logprobs": count}
        start = await route.send_short(messages, fields, SHORT_LIMIT if needs_text else 1)
        if start.entries and (top := start.entries[0].get("top_logprobs")):
            scored = [(id_of(each["token"]), each["logprob"]) for each in top]
            return Reply(*ids_and_probabilities(likeliest(scored, count, chosen=scored[0][0])))
        return Reply([id_of(start.reasoning + start.content)], [None])

    async def ping(self) -> None:
        await self._route().send_short(TRIAL, {})

    async def _ollama_context(self) -> int | None:
        """The model's context length, which Ollama reports once the model is loaded."""
        names = [self.description.served_name + tag for tag in ("", ":latest")]
        loaded = (await self.transport.metadata("/api/ps")).get("models") or ()
        return next((m.get("context_length") for m in loaded if m.get("name") in names), None)

    async def _was_prompt_truncated(
        self, route: ChatRoute, chat: ChatRequest, completion: Completion
    ) -> bool:
        """Whether the server dropped part of the prompt without saying so, as Ollama does."""
        read, context = completion.prompt_tokens, self.description.max_total_tokens
        # A count that never varies says nothing, and llama-server refuses what does not fit.
        is_constant = read == route.capabilities.trial_prompt_tokens
        if read is None or is_constant or self.description.takes_template_options:
            return False
        if context and completion.generated_tokens and read + completion.generated_tokens > context:
            return True
        text = " ".join(str(message.get("content") or "") for message in chat.messages)
        may_not_fit = len(text.encode()) > context if context else read in _ROUND_LENGTHS
        if not may_not_fit and read >= len(text.split()):
            return False
        # Where the first turn is read whole, a longer one counts more tokens.
        first = next(message for message in chat.messages if message["role"] != "system")
        longer = [
            m | {"content": f"Now, then: {m['content']}"} if m is first else m
            for m in chat.messages
        ]
        # A timing of its own keeps this check out of the call's latency.
        with timed_call():
            again = await route.send_short(longer, {"tools": chat.tools or None})
        return again.prompt_tokens is not None and again.prompt_tokens <= read

    def _route(
        self, options: Mapping[str, Any] | None = None, *, thinking: bool | None = None
    ) -> ChatRoute:
        """The route whose requests carry these chat options, and switch the thinking so."""
        template = dict(options or {})
        effort = template.pop("reasoning_effort", None)
        if self.description.takes_template_options:
            template = with_thinking_switch(template, thinking)
        elif thinking is not None:
            effort = (effort or "medium") if thinking else "none"
        given = {"chat_template_kwargs": template, "reasoning_effort": effort}
        fields = {name: value for name, value in given.items() if value}
        key = json.dumps(fields, sort_keys=True, default=str)
        if key not in self._routes:
            fixed = self.transport.extra_body | {"model": self.description.served_name} | fields
            self._routes[key] = ChatRoute(self.transport, self._complete, fixed)
        return self._routes[key]

    @property
    def _route_of_run(self) -> ChatRoute:
        """The route that the run's questions take."""
        thinking = self.tokenizer.switch(self.needs.thinking)
        return self._route(self.needs.chat_options, thinking=thinking)


def _sampling_fields(sampling: Sampling | None) -> Fields:
    """Without top_k, which OpenAI's API does not have."""
    return seeded_parameters(sampling) | {"top_k": None}
