"""Text Generation Inference, through Hugging Face's client. It takes text and never token ids."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import httpx2

from ppcv.core.engines.protocol import Prompt, Reply, Sampling, Served
from ppcv.core.engines.servers.alignment import align
from ppcv.core.engines.servers.logprobs import Scored, ids_and_probabilities, likeliest
from ppcv.core.engines.servers.server import (
    Cards,
    Description,
    LaunchFlags,
    Server,
    seeded_parameters,
)
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.model.trace import FinishReason

if TYPE_CHECKING:
    from huggingface_hub import AsyncInferenceClient

_MOST_STOPS = 4
_FINISHES: dict[str, FinishReason] = {
    "eos_token": "eos",
    "stop_sequence": "stop",
    "length": "length",
}


class Tgi(Server):
    flags = LaunchFlags(
        adapter="--lora-adapters",
        scores="--enable-prefill-logprobs",
        top_tokens="--max-top-n-tokens",
        context="--max-input-tokens and --max-total-tokens",
        tools="grammar support, which is on by default",
    )
    takes_text = True
    # Beyond this the router re-tokenises its own output, and miscounts.
    longest_generation = 1024
    scales_sample_logprobs = True

    @classmethod
    async def recognise(cls, transport: Transport, cards: Cards) -> Description | None:
        info = await transport.metadata("/info")
        if "model_id" not in info or "max_total_tokens" not in info:
            return None
        return Description(
            "tgi",
            info["model_id"],
            served_name=info["model_id"],
            revision=info.get("model_sha"),
            max_input_tokens=info.get("max_input_tokens") or info.get("max_input_length"),
            max_total_tokens=info["max_total_tokens"],
            max_concurrent_requests=info.get("max_concurrent_requests"),
            served=Served(dtype=info.get("model_dtype"), server_version=info.get("version")),
        )

    async def generate(
        self, prompt: Prompt, prefix: tuple[int, ...], max_tokens: int, sampling: Sampling | None
    ) -> Reply:
        options: dict[str, Any] = {"stop": list(prompt.stop[:_MOST_STOPS])} if prompt.stop else {}
        if sampling:
            options |= {"do_sample": True, "seed": sampling.seed, **sampling.parameters}
        text, is_retokenized = self.tokenizer.continued(prompt, prefix)
        details = await self._request(text, max_new_tokens=max_tokens, **options)
        finish = _FINISHES[details["finish_reason"]]
        reply = self._generation_reply(_ids_and_logprobs(details["tokens"]), finish, sampling)
        return replace(reply, is_retokenized=is_retokenized)

    async def score(self, prompt: Prompt, continuation: tuple[int, ...]) -> Reply:
        text = prompt.text + self.tokenizer.continuation_text(continuation)
        details = await self._request(text, decoder_input_details=True)
        found, probabilities = ids_and_probabilities(_ids_and_logprobs(details["prefill"]))
        # An encoder-decoder model's prefill is its one start token.
        if len(found) < 2:
            raise self._no_prompt_logprobs_error()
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
        details = await self._request(text, top_n_tokens=count)
        chosen = details["tokens"][0]["id"]
        top = likeliest(_ids_and_logprobs(details["top_tokens"][0]), count, chosen=chosen)
        return Reply(*ids_and_probabilities(top), is_retokenized=is_retokenized)

    async def tokenize(self, text: str) -> tuple[int, ...]:
        tokens = await self.transport.fetch("/tokenize", {"inputs": text})
        return tuple(token["id"] for token in tokens)

    def _chat_options(self, sampling: Sampling | None) -> dict[str, Any]:
        # TGI takes any model but "tgi" for an adapter. Its chat route has no top_k.
        options = {"model": self.adapter or "tgi", "temperature": 0} | seeded_parameters(sampling)
        return {name: value for name, value in options.items() if name != "top_k"}

    async def _request(self, text: str, **options: Any) -> Any:
        options = {"do_sample": False, "max_new_tokens": 1, "adapter_id": self.adapter} | options
        output: Any = await self._client.text_generation(text, details=True, **options)
        return output["reply"]["details"]

    @cached_property
    def _client(self) -> "AsyncInferenceClient":
        from huggingface_hub import AsyncInferenceClient

        # Without a key it would read the user's token. The transport sends the real one.
        client = AsyncInferenceClient(f"{self.transport.url}/generate", api_key="unused")
        # Its own session has 100 connections and follows redirects, and the public way to replace
        # that would also change a calling program's clients.
        client._async_client = _Session(self.transport)  # type: ignore[assignment]
        return client


@dataclass(frozen=True)
class _Session:
    """Sends the requests of Hugging Face's client through our transport."""

    transport: Transport

    async def post(self, url: str, **options: Any) -> httpx2.Response:
        """Send the request, and wrap the reply in a key that the client passes on unparsed.

        The client would build an object for each token, which costs more than the rest of a call.
        """
        sent = await self.transport.post(url, **options)
        return httpx2.Response(200, content=b'{"reply":%b}' % sent.content, request=sent.request)


def _ids_and_logprobs(tokens: list[dict[str, Any]]) -> list[Scored]:
    return [(token["id"], token["logprob"]) for token in tokens]
