"""Any OpenAI-compatible chat endpoint. What it takes and does is found by trial."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from ppcv.core.engines.chat_request import ChatRequest, with_thinking_switch
from ppcv.core.engines.protocol import ModelInfo, Prompt, Reply, Sampling
from ppcv.core.engines.servers.capabilities import TRIAL_LIMIT, EndpointCapabilities
from ppcv.core.engines.servers.chat_prompts import ChatPrompts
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
from ppcv.core.engines.servers.token_limit import highest_token_limit
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.engines.thinking import THINKING_TRIAL
from ppcv.core.engines.timing import timed_call
from ppcv.core.model.errors import InputError, PpcvError, QuestionError

_Options = dict[str, Any]

log = logging.getLogger(__name__)

NOT_A_SERVER = (
    "Give --server the root URL of TGI, vLLM, SGLang or llama-server, as in "
    "http://localhost:8080, or an OpenAI-compatible base URL together with --model."
)
_TRIAL = [{"role": "user", "content": THINKING_TRIAL}]
# A reasoning model may refuse a small limit, and is then given the next of these.
_SHORT_LIMITS = (SHORT_LIMIT, TRIAL_LIMIT, 4096)
# For a paraphrase from a model whose thinking cannot be switched off.
_THINKING_ROOM = 4096
_FILTERED = re.compile(r"(?i)flagged|moderation|content.(filter|policy|management)|usage polic")
# The lengths at which a context usually ends.
_ROUND_LENGTHS = {2**power - less for power in range(9, 21) for less in (0, 1)}


class ModelChangedError(PpcvError):
    """Replies name another model than the run began with."""


@dataclass(frozen=True)
class Chat(Server):
    tokenizer: ChatPrompts
    needs: Needs = field(kw_only=True)
    _capabilities: dict[str, EndpointCapabilities] = field(
        default_factory=lambda: defaultdict(EndpointCapabilities)
    )

    flags = LaunchFlags(
        "",
        "",
        "",
        context="context length (on Ollama, OLLAMA_CONTEXT_LENGTH)",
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
        info, reported_model = super().info, self._capabilities_for({}).reported_model
        return replace(
            info,
            revision=None if reported_model == info.name else reported_model,
            abilities=frozenset(
                () if "logprobs" in self._run_capabilities.refused else {"probabilities"}
            ),
        )

    async def negotiate(self) -> "Chat":
        """Find the options that the endpoint takes, whether it thinks, and its context length."""
        prompts, options = self.tokenizer, self.needs.chat_options
        if (await self._discover({})).thinks:
            try:
                quiet = await self._discover(self._thinking_options(options, False))
                prompts.can_stop_thinking = not quiet.thinks
            except RefusedError:
                prompts.can_stop_thinking = False
        prompts.thinks_in_this_run = (await self._discover(self._run_thinking_options)).thinks
        if "temperature" in self._run_capabilities.refused:
            log.warning("%s takes no temperature, so no response is greedy.", self.subject)
        if self.needs.top_p:
            sampled = self._run_thinking_options | _sampling_options(
                Sampling(0, 0.7, top_p=self.needs.top_p)
            )
            await self.transport.retry(
                lambda: self._short_request(self._run_capabilities, _TRIAL, sampled)
            )
        limit = await self._token_limit()
        # Ollama tells the context of a model once that is loaded.
        names = [self.description.served_name + tag for tag in ("", ":latest")]
        loaded = (await self.transport.metadata("/api/ps")).get("models") or ()
        context = next((m.get("context_length") for m in loaded if m.get("name") in names), None)
        context = context or self.description.max_total_tokens
        return replace(
            self,
            description=replace(self.description, max_total_tokens=context, max_new_tokens=limit),
        )

    async def generate(
        self, prompt: Prompt, prefix: tuple[int, ...], max_tokens: int, sampling: Sampling | None
    ) -> Reply:
        chat = ChatRequest.from_prompt(prompt)
        thinking = self._thinking_options(chat.options, chat.thinking)
        capabilities = await self._discover(thinking)
        if chat.opening and capabilities.thinks:
            most = self.description.max_new_tokens or max_tokens + _THINKING_ROOM
            max_tokens = min(max_tokens + _THINKING_ROOM, most)
        context = thinking | ({"tools": chat.tools} if chat.tools else {})
        stop = None if chat.tools or "stop" in capabilities.refused else prompt.stop[:4] or None
        options = context | {"logprobs": not chat.tools or None} | _sampling_options(sampling)
        send = partial(self._request, capabilities, chat.messages, max_tokens)
        try:
            completion = await send(options | {"stop": stop})
            if stop and completion.ended_in_thinking:
                # It did not think in the trial. From now on, only we look for stop strings.
                capabilities.refused.add("stop")
                completion = await send(options)
        except (ForbiddenError, RefusedError) as error:
            if isinstance(error, ForbiddenError):
                # If it is about the key, this fails too.
                await self.ping()
            if not _FILTERED.search(error.detail):
                message = f"{self.subject} refuses the request ({error.detail})."
                raise RefusedError(message, error.detail) from None
            return refusal_reply(error.detail)
        # A timing of its own keeps this check out of the call's latency.
        with timed_call():
            if await self._was_prompt_truncated(capabilities, chat.messages, context, completion):
                raise QuestionError(
                    f"{self.subject} cut the prompt to fit its context, and answered what was "
                    f"left. Launch it with a higher {self.flags.context}."
                )
        return completion.as_reply(chat.opening, has_tools=prompt.has_tools)

    async def chat(self, prompt: Prompt, max_tokens: int, sampling: Sampling | None) -> Reply:
        return await self.generate(prompt, (), max_tokens, sampling)

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], count: int) -> Reply:
        """The first token's top logprobs or, without logprobs, one id for a short response."""
        capabilities, messages = (
            self._capabilities_for({}),
            ChatRequest.from_prompt(prompt).messages,
        )
        most = SHORT_LIMIT if capabilities.thinks or "top_logprobs" in capabilities.refused else 1
        start = await self._short_request(
            capabilities, messages, {"logprobs": True, "top_logprobs": count}, most
        )
        if start.entries and (top := start.entries[0].get("top_logprobs")):
            scored = [(id_of(each["token"]), each["logprob"]) for each in top]
            return Reply(*ids_and_probabilities(likeliest(scored, count, chosen=scored[0][0])))
        return Reply([id_of(start.reasoning + start.content)], [None])

    async def ping(self) -> None:
        await self._short_request(self._capabilities_for({}), _TRIAL, {})

    async def _was_prompt_truncated(
        self,
        capabilities: EndpointCapabilities,
        messages: Sequence[Any],
        thinking: _Options,
        completion: Completion,
    ) -> bool:
        """Whether the server dropped part of the prompt without saying so, as Ollama does."""
        read, context = completion.prompt_tokens, self.description.max_total_tokens
        # A count that never varies says nothing, and llama-server refuses what does not fit.
        is_constant = capabilities.trial and read == capabilities.trial.prompt_tokens
        if read is None or is_constant or self.description.takes_template_options:
            return False
        if context and completion.generated_tokens and read + completion.generated_tokens > context:
            return True
        text = " ".join(str(message.get("content") or "") for message in messages)
        may_not_fit = len(text.encode()) > context if context else read in _ROUND_LENGTHS
        if not may_not_fit and read >= len(text.split()):
            return False
        # Where the first turn is read whole, a longer one counts more tokens.
        first = next(message for message in messages if message["role"] != "system")
        longer = [
            m | {"content": f"Now, then: {m['content']}"} if m is first else m for m in messages
        ]
        again = (await self._short_request(capabilities, longer, thinking)).prompt_tokens
        return again is not None and again <= read

    async def _token_limit(self) -> int | None:
        """Check the run's token limit, and return the highest that a thinking model can have."""
        capabilities, needs = self._run_capabilities, self.needs
        wanted = capabilities.thinks and needs.thinking_tokens
        if not wanted and needs.max_tokens <= capabilities.trial_limit:
            return None
        send = partial(self._request, capabilities, _TRIAL, options=self._run_thinking_options)
        try:
            limit = await highest_token_limit(
                lambda most: self.transport.retry(partial(send, most)),
                wanted=wanted or 0,
                needed=needs.max_tokens,
            )
        except RefusedError as error:
            raise InputError(
                f"{self.subject} refuses a limit of {needs.max_tokens} tokens ({error.detail}). "
                "Lower --max-tokens."
            ) from error
        return limit if wanted else None

    async def _discover(self, thinking: _Options) -> EndpointCapabilities:
        """Find out, once for these thinking options, which other options the endpoint takes."""
        capabilities = self._capabilities_for(thinking)
        if capabilities.is_known:
            return capabilities
        async with capabilities.lock:
            if capabilities.is_known:
                return capabilities
            capabilities.trial_limit = max(self.needs.max_tokens, TRIAL_LIMIT)
            options = thinking | {"logprobs": True, "top_logprobs": 5, "seed": 0}
            capabilities.trial = trial = await self._send_trial(capabilities, options)
            if not trial.entries:
                capabilities.refused.add("logprobs")
            if not trial.entries or not trial.entries[0].get("top_logprobs"):
                capabilities.refused.add("top_logprobs")
            if capabilities.thinks:
                # A server would also stop inside the thinking, so we cut the answer ourselves.
                capabilities.refused.add("stop")
            elif self.needs.stop:
                await self._send_trial(capabilities, thinking | {"stop": self.needs.stop[:4]})
            capabilities.is_known = True
        return capabilities

    async def _send_trial(
        self, capabilities: EndpointCapabilities, options: _Options
    ) -> Completion:
        """Send a trial call, leaving out whatever is refused until it is answered."""
        while True:
            send = partial(self._request, capabilities, _TRIAL, capabilities.trial_limit, options)
            try:
                return await self.transport.retry(send)
            except (ForbiddenError, RefusedError) as error:
                if not capabilities.adapt_to(error.detail):
                    raise

    async def _short_request(
        self,
        capabilities: EndpointCapabilities,
        messages: Sequence[Any],
        options: _Options,
        most: int = SHORT_LIMIT,
    ) -> Completion:
        """Ask for a few tokens, or for more if a reasoning model refuses so few."""
        while True:
            most = max(most, capabilities.min_tokens)
            try:
                return await self._request(capabilities, messages, most, options)
            except RefusedError as error:
                if most >= _SHORT_LIMITS[-1] or "token" not in error.detail:
                    raise
                capabilities.min_tokens = min(limit for limit in _SHORT_LIMITS if limit > most)

    async def _request(
        self,
        capabilities: EndpointCapabilities,
        messages: Sequence[Any],
        max_tokens: int,
        options: _Options,
    ) -> Completion:
        limit = "max_completion_tokens" if "max_tokens" in capabilities.refused else "max_tokens"
        own = {"model": self.description.served_name, "messages": messages, "temperature": 0}
        asked = own | {limit: max_tokens} | options
        body = {
            name: v
            for name, v in asked.items()
            if v is not None and name not in capabilities.refused
        }
        completion = await self._complete(self.transport.extra_body | body, max_tokens)
        capabilities.reported_model = capabilities.reported_model or completion.model
        if completion.model and completion.model != capabilities.reported_model:
            raise ModelChangedError(
                f"The server's model changed during the run, from "
                f"{capabilities.reported_model!r} to {completion.model!r}. Run the command again, "
                "with a --model that names one version."
            )
        self.transport.fingerprint = completion.fingerprint
        return completion

    def _thinking_options(
        self, options: Mapping[str, Any] | None, thinking: bool | None
    ) -> _Options:
        """The request fields that carry the chat options and switch the thinking."""
        template = dict(options or {})
        effort = template.pop("reasoning_effort", None)
        if thinking is not None and self.description.takes_template_options:
            template = with_thinking_switch(template, thinking)
        elif thinking is not None:
            effort = (effort or "medium") if thinking else "none"
        fields = {"chat_template_kwargs": template, "reasoning_effort": effort}
        return {name: value for name, value in fields.items() if value}

    def _capabilities_for(self, thinking: _Options) -> EndpointCapabilities:
        return self._capabilities[json.dumps(thinking, sort_keys=True, default=str)]

    @property
    def _run_thinking_options(self) -> _Options:
        """The thinking options that the run's questions are sent with."""
        thinking = self.tokenizer.switch(self.needs.thinking)
        return self._thinking_options(self.needs.chat_options, thinking)

    @property
    def _run_capabilities(self) -> EndpointCapabilities:
        return self._capabilities_for(self._run_thinking_options)


def _sampling_options(sampling: Sampling | None) -> _Options:
    return seeded_parameters(sampling) | {"top_k": None}
