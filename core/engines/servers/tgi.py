"""Text Generation Inference, which takes text and never token ids."""

from dataclasses import replace
from typing import Any

from huggingface_hub import AsyncInferenceClient
from pydantic_core import from_json

from ppcv.core.common.errors import InputError
from ppcv.core.engines.protocol import Prompt, Reply, Sampling
from ppcv.core.engines.servers.alignment import align
from ppcv.core.engines.servers.faults import reading_reply
from ppcv.core.engines.servers.server import LaunchFlags, Scored, Server, likeliest, unzip
from ppcv.core.engines.servers.transport import Transport


class _Replied(Exception):
    def __init__(self, content: bytes) -> None:
        self.content = content


class _Client(AsyncInferenceClient):
    """TGI's own client, sending through our connections.

    Its own are limited to 100, and refuse even a local server under HF_HUB_OFFLINE.
    """

    def __init__(self, transport: Transport) -> None:
        # Given no key, the client would look up the user's Hub token.
        super().__init__(f"{transport.url}/generate", api_key="unused")
        self._transport = transport

    async def _inner_post(self, request_parameters: Any, *, stream: bool = False) -> Any:
        # Handed a reply, the client would pass it through a thread and into dataclasses. That
        # takes several times longer than all the rest of the request, with the slot idle.
        raise _Replied(await self._transport.fetch("/generate", request_parameters.json))


class Tgi(Server):
    flags = LaunchFlags(
        adapter="--lora-adapters",
        scores="--enable-prefill-logprobs",
        top_tokens="--max-top-n-tokens",
        context="--max-input-tokens and --max-total-tokens",
    )
    # Beyond this the router re-tokenises its own output, and miscounts.
    longest_generation = 1024

    async def generate(
        self, prompt: Prompt, prefix: tuple[int, ...], max_tokens: int, sampling: Sampling | None
    ) -> Reply:
        options = vars(sampling) | {"do_sample": True} if sampling else {}
        text, is_retokenized = self.tokenizer.continued(prompt, prefix)
        with reading_reply():
            details = await self._request(text, max_new_tokens=max_tokens, **options)
            tokens = _scored(details["tokens"])
            if sampling:
                # These logprobs come after temperature and top-k, so they are not the model's.
                tokens = [(token_id, None) for token_id, _ in tokens]
            reply = self._generated(tokens, has_stopped=details["finish_reason"] == "eos_token")
        return replace(reply, is_retokenized=is_retokenized)

    async def score(self, prompt: Prompt, continuation: tuple[int, ...]) -> Reply:
        text = prompt.text + self.tokenizer.continuation_text(continuation)
        with reading_reply():
            details = await self._request(text, decoder_input_details=True)
            found, probabilities = unzip(_scored(details["prefill"]))
        # An encoder-decoder model's prefill is its one start token.
        if len(found) < 2:
            raise InputError(
                f"The server at {self.transport.url} returns no logprobs for the prompt, which "
                f"the probe needs. Launch it with {self.flags.scores}, or use --method cot."
            )
        meant = [*prompt.token_ids, *continuation]
        if found != meant:
            places = align(self.tokenizer, meant, found)
            probabilities = [None if place is None else probabilities[place] for place in places]
        return Reply(
            list(continuation),
            probabilities[len(prompt.token_ids) :],
            is_retokenized=found != meant,
        )

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], count: int) -> Reply:
        text, is_retokenized = self.tokenizer.continued(prompt, prefix)
        with reading_reply():
            details = await self._request(text, top_n_tokens=count)
            chosen = details["tokens"][0]["id"]
            top = likeliest(_scored(details["top_tokens"][0]), count, chosen=chosen)
            return Reply(*unzip(top), is_retokenized=is_retokenized)

    async def tokenize(self, text: str) -> tuple[int, ...]:
        tokens = await self.transport.fetch_json("/tokenize", {"inputs": text})
        with reading_reply():
            return tuple(token["id"] for token in tokens)

    async def _request(self, text: str, **options: Any) -> Any:
        parameters = {"details": True, "do_sample": False, "max_new_tokens": 1} | options
        client: Any = _Client(self.transport)
        try:
            await client.text_generation(text, adapter_id=self.adapter, **parameters)
        except _Replied as reply:
            return from_json(reply.content)["details"]


def _scored(tokens: list[dict[str, Any]]) -> list[Scored]:
    return [(token["id"], token["logprob"]) for token in tokens]
