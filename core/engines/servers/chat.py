"""Any OpenAI-compatible chat endpoint. What it takes and does is found by trial."""

import asyncio
import json
import logging
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from ppcv.core.engines.protocol import ModelInfo, Prompt, Reply, Sampling
from ppcv.core.engines.servers.chat_prompts import ChatPrompts
from ppcv.core.engines.servers.completions import SHORT, Completion, id_of
from ppcv.core.engines.servers.faults import ForbiddenError, RefusedError, ServerFaultError, persist
from ppcv.core.engines.servers.logprobs import likeliest, unzip
from ppcv.core.engines.servers.server import Cards, Description, LaunchFlags, Needs, Server
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.engines.thinking import THINKING_TRIAL
from ppcv.core.model.errors import InputError, PpcvError, QuestionError

_Options = dict[str, Any]

log = logging.getLogger(__name__)

NOT_A_SERVER = (
    "Give --server the root URL of TGI, vLLM, SGLang or llama-server, as in "
    "http://localhost:8080, or an OpenAI-compatible base URL together with --model."
)
_TRIAL = [{"role": "user", "content": THINKING_TRIAL}]
# A reasoning model may refuse a small limit, and is then given the next of these.
_LONGER = (SHORT, 256, 4096)
_SEEDS = 2**31
# For a paraphrase from a model whose thinking cannot be switched off.
_THINKING_ROOM = 4096
# Endpoints differ in which of these they take, and a refusal names the one that it is about.
_OPTIONAL = ("top_logprobs", "logprobs", "seed", "temperature", "max_tokens", "stop")
_FILTERED = re.compile(r"(?i)flagged|moderation|content.(filter|policy|management)|usage polic")
# The lengths at which a context usually ends.
_ROUND_LENGTHS = {2**power - less for power in range(9, 21) for less in (0, 1)}


class ModelChangedError(PpcvError):
    """Replies name another model than the run began with."""


@dataclass
class _Habits:
    """What a trial shows of an endpoint, under one way of setting its thinking."""

    trial: Completion | None = None
    refused: set[str] = field(default_factory=set)
    # The model that answers, which may be a dated version of the one asked for.
    answers_as: str | None = None
    least_tokens: int = 1
    learning: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def thinks(self) -> bool:
        return bool(self.trial and self.trial.shows_thinking)


@dataclass(frozen=True)
class Chat(Server):
    tokenizer: ChatPrompts
    needs: Needs = field(kw_only=True)
    _habits: dict[str, _Habits] = field(default_factory=lambda: defaultdict(_Habits))

    flags = LaunchFlags("", "", "", context="context length (on Ollama, OLLAMA_CONTEXT_LENGTH)")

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
        info, answers_as = super().info, self._habits_for({}).answers_as
        return replace(
            info,
            revision=None if answers_as == info.name else answers_as,
            abilities=frozenset(() if "logprobs" in self._own.refused else {"probabilities"}),
        )

    async def tried(self) -> "Chat":
        """Learn which of the run's options it takes, whether its model thinks, and its context."""
        prompts, options = self.tokenizer, self.needs.chat_options
        if (await self._learn({})).thinks:
            try:
                quiet = await self._learn(self._thinking(options, False))
                prompts.can_stop_thinking = not quiet.thinks
            except RefusedError:
                prompts.can_stop_thinking = False
        prompts.thinks_in_this_run = (await self._learn(self._own_thinking)).thinks
        if "temperature" in self._own.refused:
            log.warning("%s takes no temperature, so no response is greedy.", self.subject)
        if self.needs.top_p:
            sampled = self._own_thinking | _drawing(Sampling(0, 0.7, top_p=self.needs.top_p))
            await persist(lambda: self._briefly(self._own, _TRIAL, sampled))
        # Ollama tells the context of a model once that is loaded.
        names = [self.description.served_name + tag for tag in ("", ":latest")]
        loaded = (await self.transport.page("/api/ps")).get("models") or ()
        context = next((m.get("context_length") for m in loaded if m.get("name") in names), None)
        context = context or self.description.max_total_tokens
        return replace(self, description=replace(self.description, max_total_tokens=context))

    async def generate(
        self, prompt: Prompt, prefix: tuple[int, ...], max_tokens: int, sampling: Sampling | None
    ) -> Reply:
        chat = json.loads(prompt.text)
        thinking = self._thinking(chat["options"], chat["thinking"])
        habits = await self._learn(thinking)
        if chat["opening"] and habits.thinks:
            max_tokens += _THINKING_ROOM
        options = (
            thinking | {"logprobs": True, "stop": prompt.stop[:4] or None} | _drawing(sampling)
        )
        try:
            completion = await self._request(habits, chat["messages"], max_tokens, options)
        except (ForbiddenError, RefusedError) as error:
            if isinstance(error, ForbiddenError):
                # If it is about the key, this fails too.
                await self.try_out()
            if not _FILTERED.search(error.detail):
                raise QuestionError(
                    f"{self.subject} refuses the request ({error.detail})."
                ) from None
            said = Reply([id_of(error.detail)], [None], "refusal", tokens=[error.detail])
            return replace(said, prompt_tokens=0, generated_tokens=0)
        if await self._was_cut(habits, chat["messages"], thinking, completion):
            raise QuestionError(
                f"{self.subject} cut the prompt to fit its context, and answered what was left. "
                f"Launch it with a higher {self.flags.context}."
            )
        return completion.as_reply(chat["opening"])

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], count: int) -> Reply:
        """For the canaries. Without top logprobs, a short response's text is all there is."""
        habits, messages = self._habits_for({}), json.loads(prompt.text)["messages"]
        most = SHORT if habits.thinks or "top_logprobs" in habits.refused else 1
        start = await self._briefly(
            habits, messages, {"logprobs": True, "top_logprobs": count}, most
        )
        if start.entries and (top := start.entries[0].get("top_logprobs")):
            scored = [(id_of(each["token"]), each["logprob"]) for each in top]
            return Reply(*unzip(likeliest(scored, count, chosen=scored[0][0])))
        return Reply([id_of(start.reasoning + start.content)], [None])

    async def try_out(self) -> None:
        await self._briefly(self._habits_for({}), _TRIAL, {})

    async def _was_cut(
        self, habits: _Habits, messages: list[Any], thinking: _Options, completion: Completion
    ) -> bool:
        """Ollama drops a prompt's start or its early turns in silence, also while it generates."""
        read, context = completion.prompt_tokens, self.description.max_total_tokens
        # A count that never varies says nothing, and llama-server refuses what does not fit.
        is_constant = habits.trial and read == habits.trial.prompt_tokens
        if read is None or is_constant or self.description.takes_template_options:
            return False
        if context and completion.generated_tokens and read + completion.generated_tokens > context:
            return True
        text = " ".join(message["content"] for message in messages)
        may_not_fit = len(text.encode()) > context if context else read in _ROUND_LENGTHS
        if not may_not_fit and read >= len(text.split()):
            return False
        # Where the first turn is read whole, a longer one counts more tokens.
        first = next(message for message in messages if message["role"] != "system")
        longer = [
            m | {"content": f"Now, then: {m['content']}"} if m is first else m for m in messages
        ]
        again = (await self._briefly(habits, longer, thinking)).prompt_tokens
        return again is not None and again <= read

    async def _learn(self, thinking: _Options) -> _Habits:
        """Ask as the run will, and leave out one option after another until it answers."""
        habits, stop = self._habits_for(thinking), self.needs.stop[:4] or None
        options = thinking | {"logprobs": True, "top_logprobs": 5, "seed": 0, "stop": stop}
        most = max(self.needs.max_tokens, _LONGER[1])
        async with habits.learning:
            while habits.trial is None:
                try:
                    habits.trial = await persist(
                        lambda: self._request(habits, _TRIAL, most, options)
                    )
                except (ForbiddenError, RefusedError) as error:
                    said = error.detail.lower().replace("log probabilities", "logprobs")
                    left = [name for name in _OPTIONAL if name not in habits.refused]
                    # Where none is named, logprobs are the likeliest cause.
                    named = [name for name in left if name in said] or {"logprobs"} & {*left}
                    if not (name := next(iter(named), None)):
                        raise
                    habits.refused |= {name, *["top_logprobs"] * (name == "logprobs")}
            if not habits.trial.entries:
                habits.refused |= {"logprobs", "top_logprobs"}
        return habits

    async def _briefly(
        self, habits: _Habits, messages: list[Any], options: _Options, most: int = SHORT
    ) -> Completion:
        while True:
            most = max(most, habits.least_tokens)
            try:
                return await self._request(habits, messages, most, options)
            except RefusedError as error:
                if most >= _LONGER[-1] or "token" not in error.detail:
                    raise
                habits.least_tokens = min(limit for limit in _LONGER if limit > most)

    async def _request(
        self, habits: _Habits, messages: list[Any], max_tokens: int, options: _Options
    ) -> Completion:
        limit = "max_completion_tokens" if "max_tokens" in habits.refused else "max_tokens"
        own = {"model": self.description.served_name, "messages": messages, "temperature": 0}
        asked = own | {limit: max_tokens} | options
        body = {
            name: v for name, v in asked.items() if v is not None and name not in habits.refused
        }
        route = f"{self.description.chat_base}/chat/completions"
        reply = await self.transport.fetch(route, self.transport.model.extra_body | body)
        try:
            completion = Completion(reply, max_tokens)
        except ServerFaultError as fault:
            raise ServerFaultError(fault.kind, self.transport.quote(str(fault))) from None
        habits.answers_as = habits.answers_as or reply.get("model")
        if reply.get("model") and reply["model"] != habits.answers_as:
            raise ModelChangedError(
                f"The server's model changed during the run, from {habits.answers_as!r} to "
                f"{reply['model']!r}. Run the command again, with a --model that names one version."
            )
        self.transport.fingerprint = reply.get("system_fingerprint")
        return completion

    def _thinking(self, options: _Options | None, thinking: bool | None) -> _Options:
        template = dict(options or {})
        effort = template.pop("reasoning_effort", None)
        if thinking is not None and self.description.takes_template_options:
            template |= {"enable_thinking": thinking, "thinking": thinking}
        elif thinking is not None:
            effort = (effort or "medium") if thinking else "none"
        fields = {"chat_template_kwargs": template, "reasoning_effort": effort}
        return {name: value for name, value in fields.items() if value}

    def _habits_for(self, thinking: _Options) -> _Habits:
        return self._habits[json.dumps(thinking, sort_keys=True, default=str)]

    @property
    def _own_thinking(self) -> _Options:
        """As the run's questions set it."""
        thinking = self.tokenizer.switch(self.needs.thinking)
        return self._thinking(self.needs.chat_options, thinking)

    @property
    def _own(self) -> _Habits:
        return self._habits_for(self._own_thinking)


def _drawing(sampling: Sampling | None) -> _Options:
    return {"seed": sampling.seed % _SEEDS, **sampling.warpers, "top_k": None} if sampling else {}
