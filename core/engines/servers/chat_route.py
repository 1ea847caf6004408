"""Finding out by trial what a chat endpoint accepts, and sending it only that."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ppcv.core.engines.chat_request import Message
from ppcv.core.engines.servers.completions import SHORT_LIMIT, Completion
from ppcv.core.engines.servers.faults import ForbiddenError, RefusedError
from ppcv.core.engines.servers.server import Needs
from ppcv.core.engines.servers.token_limit import highest_token_limit
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.engines.thinking import THINKING_TRIAL
from ppcv.core.model.errors import InputError, PpcvError

Fields = dict[str, Any]

TRIAL = [{"role": "user", "content": THINKING_TRIAL}]
MOST_STOPS = 4
_TRIAL_LIMIT = 256
# A reasoning model may refuse a small limit, and is then given the next of these.
_SHORT_LIMITS = (SHORT_LIMIT, _TRIAL_LIMIT, 4096)
# Endpoints differ in which of these they take, and a refusal names the one that it is about.
_OPTIONAL = ("top_logprobs", "logprobs", "seed", "temperature", "max_tokens", "stop")
_UNSUPPORTED = re.compile(r"unsupported|not (supp|allow|permit)|unknown|unrecog|deprecated|instead")
_TOO_HIGH = re.compile(r"too (high|large|big)|at most|exceed|range|(less|greater) than|\d{4}")


class ModelChangedError(PpcvError):
    """Replies name another model than the run began with."""


@dataclass
class EndpointCapabilities:
    """What trial calls showed of an endpoint."""

    # The options that are left out of requests.
    refused: set[str] = field(default_factory=set)
    thinks: bool = False
    min_tokens: int = 1
    trial_limit: int = _TRIAL_LIMIT
    trial_prompt_tokens: int | None = None

    def adapt_to(self, refusal: str) -> bool:
        """Change the next trial as this refusal suggests. False if nothing is left to change."""
        refusal = refusal.lower().replace("log probabilities", "logprobs")
        left = [name for name in _OPTIONAL if name not in self.refused]
        # A limit that is too high is refused by name too. Under another name it might be ignored.
        if not _UNSUPPORTED.search(refusal) or _TOO_HIGH.search(refusal):
            left = [name for name in left if name != "max_tokens"]
        name = next((name for name in left if name in refusal), None)
        if name is None and self.trial_limit > _TRIAL_LIMIT:
            self.trial_limit = _TRIAL_LIMIT
            return True
        # Where none is named, logprobs are the likeliest cause.
        if name in ("logprobs", None) and "logprobs" in left:
            self.refused |= {"logprobs", "top_logprobs"}
            return True
        if name:
            self.refused.add(name)
        return name is not None


class ChatRoute:
    """Requests with one setting of the thinking fields, on which the accepted options depend."""

    def __init__(
        self,
        transport: Transport,
        complete: Callable[[Fields, int], Awaitable[Completion]],
        fixed_fields: Fields,
    ) -> None:
        self.capabilities = EndpointCapabilities()
        # The model that answers, which may be a dated version of the one asked for.
        self.reported_model: str | None = None
        self._transport = transport
        self._complete = complete
        self._fixed_fields = fixed_fields
        self._is_discovered = False
        self._discovering = asyncio.Lock()

    async def discover(self, needs: Needs) -> EndpointCapabilities:
        """Make the trial calls, if they have not been made yet."""
        async with self._discovering:
            if not self._is_discovered:
                await self._run_trials(needs)
                self._is_discovered = True
        return self.capabilities

    async def token_limit(self, needs: Needs) -> int | None:
        """Check the run's token limit, and return the highest that a thinking model can have."""
        wanted = self.capabilities.thinks and needs.thinking_tokens
        if not wanted and needs.max_tokens <= self.capabilities.trial_limit:
            return None
        try:
            limit = await highest_token_limit(
                lambda most: self._transport.retry(partial(self.send, TRIAL, most, {})),
                wanted=wanted or 0,
                needed=needs.max_tokens,
            )
        except RefusedError as error:
            raise InputError(
                f"{self._transport.subject} refuses a limit of {needs.max_tokens} tokens "
                f"({error.detail}). Lower --max-tokens."
            ) from error
        return limit if wanted else None

    async def send(
        self, messages: Sequence[Message], max_tokens: int, fields: Fields
    ) -> Completion:
        """One try, without the fields that are None or that the endpoint refuses."""
        refused = self.capabilities.refused
        limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        asked = {"messages": messages, "temperature": 0, limit: max_tokens} | fields
        body = {name: v for name, v in asked.items() if v is not None and name not in refused}
        completion = await self._complete(self._fixed_fields | body, max_tokens)
        self.reported_model = self.reported_model or completion.model
        if completion.model and completion.model != self.reported_model:
            raise ModelChangedError(
                f"The server's model changed during the run, from {self.reported_model!r} to "
                f"{completion.model!r}. Run the command again, with a --model that names one "
                "version."
            )
        self._transport.fingerprint = completion.fingerprint
        return completion

    async def send_short(
        self, messages: Sequence[Message], fields: Fields, most: int = SHORT_LIMIT
    ) -> Completion:
        """Ask for a few tokens, or for more if a reasoning model refuses so few."""
        while True:
            most = max(most, self.capabilities.min_tokens)
            try:
                return await self.send(messages, most, fields)
            except RefusedError as error:
                if most >= _SHORT_LIMITS[-1] or "token" not in error.detail:
                    raise
                self.capabilities.min_tokens = min(each for each in _SHORT_LIMITS if each > most)

    async def _run_trials(self, needs: Needs) -> None:
        """Find by trial whether the endpoint thinks, gives logprobs and takes stop strings."""
        found = self.capabilities
        found.trial_limit = max(needs.max_tokens, _TRIAL_LIMIT)
        trial = await self._send_trial({"logprobs": True, "top_logprobs": 5, "seed": 0})
        found.thinks, found.trial_prompt_tokens = trial.shows_thinking, trial.prompt_tokens
        if not trial.entries:
            found.refused.add("logprobs")
        if not trial.entries or not trial.entries[0].get("top_logprobs"):
            found.refused.add("top_logprobs")
        if found.thinks:
            # A server would also stop inside the thinking, so we cut the answer ourselves.
            found.refused.add("stop")
        elif needs.stop:
            await self._send_trial({"stop": needs.stop[:MOST_STOPS]})

    async def _send_trial(self, fields: Fields) -> Completion:
        """Send a trial call, leaving out whatever is refused until it is answered."""
        while True:
            send = partial(self.send, TRIAL, self.capabilities.trial_limit, fields)
            try:
                return await self._transport.retry(send)
            except (ForbiddenError, RefusedError) as error:
                if not self.capabilities.adapt_to(error.detail):
                    raise
