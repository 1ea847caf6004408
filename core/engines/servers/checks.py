"""The checks that a server passes before a job, each failure naming its remedy."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass, replace
from typing import Any

from ppcv.core.engines.servers import faults, trials
from ppcv.core.engines.servers.chat import NOT_A_SERVER, Chat
from ppcv.core.engines.servers.chat_prompts import ChatPrompts
from ppcv.core.engines.servers.faults import DeniedError, RefusedError, ServerFaultError
from ppcv.core.engines.servers.llama import LlamaCpp
from ppcv.core.engines.servers.served_tokenizer import load_tokenizer
from ppcv.core.engines.servers.server import Description, Needs, Server
from ppcv.core.engines.servers.sglang import Sglang
from ppcv.core.engines.servers.tgi import Tgi
from ppcv.core.engines.servers.token_limit import highest_token_limit
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.engines.servers.vllm import Vllm
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError, PpcvError

_PROMPT_ROOM = 256
# In the order in which they are tried.
SERVERS: dict[str, type[Server]] = {
    "vllm": Vllm,
    "llama.cpp": LlamaCpp,
    "tgi": Tgi,
    "sglang": Sglang,
    "chat": Chat,
}


@dataclass(frozen=True)
class Check:
    """The outcome of one check. After a failure, `detail` names the remedy."""

    server: str
    name: str
    is_ok: bool
    detail: str


class Inspection:
    """Checks one URL. A check that an earlier failure makes impossible is left out."""

    def __init__(self, transport: Transport, needs: Needs) -> None:
        self.checks: list[Check] = []
        self.errors: list[PpcvError] = []
        self.transport = transport
        self.description: Description | None = None
        self.server: Server | None = None
        self._model = transport.model
        self._needs = needs
        self._subject = transport.subject
        self._is_key_accepted = False

    async def identify(self) -> None:
        """Find the kind of server, and run the checks that need no call to the model."""
        await self._run("reachable", self._check_reachable())
        if (description := self.description) is None:
            return
        self._is_key_accepted = await self._run("key accepted", self._check_key(description))
        await self._run("model", self._check_model(description))
        await self._run("context", self._check_context(description))
        if description.kind == "chat":
            await self._run("methods", self._check_chat_methods())

    async def run_checks(self, tokenizer: Tokenizer | None = None) -> None:
        """Run the checks that call the model. `server` is set once it can be used."""
        if self.description is None or not self._is_key_accepted:
            return
        if self.description.kind == "chat":
            await self._run("chat completion", self._check_chat(self.description))
            return
        await self._run("tokenizer", self._check_tokenizer(self.description, tokenizer))
        if self.server is None:
            return
        base = replace(self.server, adapter=None)
        if self._model.adapter:
            await self._run("adapter", trials.check_adapter(self.server, base))
        if self._needs.scores:
            await self._run("prefill logprobs", trials.check_prompt_logprobs(base))
        await self._run("top logprobs", trials.check_top_tokens(base, self._needs.top_tokens))
        needs, tokenizer = self._needs, self.server.tokenizer
        is_unknown = needs.thinking_tokens and self.server.info.context is None
        if is_unknown and tokenizer.thinks(needs.chat_options, needs.thinking):
            await self._run("token limit", self._check_token_limit(self.server))

    def check_same_model(self, other: "Inspection | Server") -> None:
        """Check that this server's model is the other's."""
        reference, url = other.description, other.transport.url
        if self.description is None or reference is None:
            return
        if self.description.is_same_model(reference):
            self._record("same model", f"as at {url}")
        else:
            message = (
                f"{self._subject} serves {self.description}, but the run's model is {reference}, "
                f"found at {url}. Every --server must serve the same model."
            )
            self._record("same model", InputError(message))

    async def _run(self, name: str, check: Awaitable[str]) -> bool:
        """Record the check's outcome under `name`, and return whether it passed."""
        outcome: str | PpcvError
        try:
            outcome = await check
        except ServerFaultError as fault:
            # Only those faults are waited for, so only there can a longer wait help.
            remedy = "raise outage_timeout" if fault.may_be_starting else "wait until it is up"
            outcome = PpcvError(
                f"{self._subject} does not answer: {fault}. "
                "Check the address in --server, PPCV_SERVER or ppcv.toml. "
                f"If it is still starting, {remedy}."
            )
        except DeniedError as error:
            if name == "reachable":
                self._record(name, "it answers")
                name = "key accepted"
            outcome = InputError(str(error))
        except (InputError, RefusedError) as error:
            outcome = InputError(str(error))
        self._record(name, outcome)
        return isinstance(outcome, str)

    def _record(self, name: str, outcome: str | PpcvError) -> None:
        """Add a check: passed if `outcome` is a text, and failed if it is a new error."""
        if any(str(outcome) == str(error) for error in self.errors):
            return
        self.checks.append(Check(self.transport.url, name, isinstance(outcome, str), str(outcome)))
        if isinstance(outcome, PpcvError):
            self.errors.append(outcome)

    async def _check_reachable(self) -> str:
        """Recognise the server, set `description`, and return its kind."""
        listing = await self.transport.metadata("/v1/models", needs_key=not self._model.model)
        with faults.reading_reply():
            cards = sorted(listing.get("data") or [], key=self._card_order)
            for kind in SERVERS.values():
                if found := await kind.recognise(self.transport, cards):
                    break
        assert found
        if self._model.extra_body and found.kind != "chat":
            raise InputError(f"extra_body is for a chat endpoint, not {found.kind}. Take it out.")
        if self._needs.weighs and kind.scales_sample_logprobs:
            self._needs = replace(self._needs, scores=True)
        self.description = found
        if found.kind == "chat" and found.takes_template_options:
            return (
                "llama.cpp, used as a chat endpoint. To run PPCV or `ppcv explain` too, set "
                "--tokenizer to the model's Hub name"
            )
        return "an OpenAI-compatible chat endpoint" if found.kind == "chat" else found.kind

    def _card_order(self, card: dict[str, Any]) -> tuple[bool, bool]:
        """Sort key that puts the model asked for first, and adapters last."""
        is_wanted = (self._model.model or "") in (card.get("id"), card.get("root"))
        return bool(card.get("parent")), not is_wanted

    async def _check_key(self, description: Description) -> str:
        """Try the API key on TGI, with a request to /tokenize. Other kinds pass at once."""
        # TGI describes itself to anyone. The others have asked for the key by now.
        if description.kind == "tgi":
            await self.transport.retry(lambda: self.transport.fetch("/tokenize", {"inputs": "a"}))
        return "the server accepts requests"

    async def _check_model(self, description: Description) -> str:
        """Raise InputError if --model names another model than the one served."""
        wanted = self._model.model
        served = {name.rstrip("/").lower() for name in (description.name, description.served_name)}
        if wanted and wanted.rstrip("/").lower() not in served:
            raise InputError(
                f"{self._subject} serves '{description.name}', not '{wanted}'. Leave out --model, "
                "or point --server elsewhere. A LoRA adapter is chosen with --adapter, and a GGUF "
                "file's tokenizer with --tokenizer."
            )
        return str(description)

    async def _check_context(self, description: Description) -> str:
        """Raise InputError if the server's context cannot hold a prompt and its response."""
        limits = [description.max_total_tokens]
        longest = SERVERS[description.kind].longest_generation or self._needs.max_tokens
        # The probe sends a whole response back as input, and so does continuing a long one.
        if self._needs.scores or self._needs.max_tokens > longest:
            limits.append(description.max_input_tokens)
        limit = min(filter(None, limits), default=None)
        needed = self._needs.max_tokens + _PROMPT_ROOM
        if limit is not None and limit < needed:
            raise InputError(
                f"{self._subject} takes {limit} tokens, but a prompt and its response need at "
                f"least {needed}. Launch it with a higher "
                f"{SERVERS[description.kind].flags.context}, or lower --max-tokens."
            )
        return f"{limit} tokens" if limit else "no limit reported"

    async def _check_tokenizer(self, description: Description, tokenizer: Tokenizer | None) -> str:
        """Load the tokenizer, check it against the server's, and set `server`."""
        tokenizer = tokenizer or await asyncio.to_thread(
            load_tokenizer, description, self._model.tokenizer
        )
        base = SERVERS[description.kind](self.transport, description, tokenizer)
        tokenizer = await trials.check_tokenizer(base)
        self.server = replace(base, tokenizer=tokenizer, adapter=self._model.adapter)
        return f"'{tokenizer.name}' agrees with the server's"

    async def _check_token_limit(self, server: Server) -> str:
        """Try a thinking model's limit on a server that reports no context, such as a router."""
        prompt = replace(server.tokenizer.text_prompt("Once upon a"), stop=(" ", "\n"))
        limit = await highest_token_limit(
            lambda most: self.transport.retry(lambda: server.generate(prompt, (), most, None)),
            wanted=self._needs.thinking_tokens or 0,
            needed=self._needs.max_tokens,
        )
        self.server = replace(server, description=replace(server.description, max_new_tokens=limit))
        return f"{limit} tokens"

    async def _check_chat_methods(self) -> str:
        """Raise InputError if the run needs what no chat endpoint can do, before any trial call."""
        if self._model.adapter:
            raise InputError("On a chat endpoint, name the adapter with --model, not --adapter.")
        # Whether it gives probabilities shows only later, and the rest needs no call to know.
        self._needs.require(frozenset({"probabilities"}))
        return "the chosen methods work on this server"

    async def _check_chat(self, description: Description) -> str:
        """Find by trial what a chat endpoint can do, set `server`, and check that it is enough."""
        chat = Chat(self.transport, description, ChatPrompts(description.name), needs=self._needs)
        try:
            self.server = chat = await chat.negotiate()
        except RefusedError as error:
            raise InputError(
                f"{error} Check --model, --max-tokens, top_p, thinking and chat_options."
            ) from error
        except ServerFaultError as error:
            if error.kind != "missing":
                raise
            listed = ", ".join(description.listed_names[:10])
            remedy = f"Give --model one that it lists: {listed}." if listed else NOT_A_SERVER
            raise InputError(
                f"{self._subject} has no chat for '{description.name}' ({error}). {remedy}"
            ) from error
        self._needs.require(chat.info.abilities)
        logprobs = "with" if chat.info.abilities else "without"
        thinking = ", thinking first" if chat.tokenizer.thinks_in_this_run else ""
        return f"it answers, {logprobs} logprobs{thinking}"
