"""Text Generation Inference, which takes text and never token ids."""

from dataclasses import replace
from typing import Any

from ppcv.core.engines.protocol import Prompt, Reply, Sampling
from ppcv.core.engines.servers.alignment import align
from ppcv.core.engines.servers.server import LaunchFlags, Scored, Server, likeliest, unzip
from ppcv.core.model.errors import InputError
from ppcv.core.model.trace import FinishReason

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
    )
    # Beyond this the router re-tokenises its own output, and miscounts.
    longest_generation = 1024

    async def generate(
        self, prompt: Prompt, prefix: tuple[int, ...], max_tokens: int, sampling: Sampling | None
    ) -> Reply:
        options: dict[str, Any] = {"stop": list(prompt.stop[:_MOST_STOPS])} if prompt.stop else {}
        if sampling:
            options |= {"do_sample": True, "seed": sampling.seed, **sampling.warpers}
        text, is_retokenized = self.tokenizer.continued(prompt, prefix)
        details = await self._request(text, max_new_tokens=max_tokens, **options)
        tokens = _scored(details["tokens"])
        if sampling:
            # These logprobs come after temperature and top-k, so they are not the model's.
            tokens = [(token_id, None) for token_id, _ in tokens]
        reply = self._generated(tokens, _FINISHES[details["finish_reason"]])
        return replace(reply, is_retokenized=is_retokenized)

    async def score(self, prompt: Prompt, continuation: tuple[int, ...]) -> Reply:
        text = prompt.text + self.tokenizer.continuation_text(continuation)
        details = await self._request(text, decoder_input_details=True)
        found, probabilities = unzip(_scored(details["prefill"]))
        # An encoder-decoder model's prefill is its one start token.
        if len(found) < 2:
            raise InputError(
                f"{self.subject} returns no logprobs for the prompt, which "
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
        details = await self._request(text, top_n_tokens=count)
        chosen = details["tokens"][0]["id"]
        top = likeliest(_scored(details["top_tokens"][0]), count, chosen=chosen)
        return Reply(*unzip(top), is_retokenized=is_retokenized)

    async def tokenize(self, text: str) -> tuple[int, ...]:
        tokens = await self.transport.fetch_json("/tokenize", {"inputs": text})
        return tuple(token["id"] for token in tokens)

    async def _request(self, text: str, **options: Any) -> Any:
        parameters = {"details": True, "do_sample": False, "max_new_tokens": 1} | options
        if self.adapter:
            parameters["adapter_id"] = self.adapter
        body = {"inputs": text, "parameters": parameters}
        return (await self.transport.fetch_json("/generate", body))["details"]


def _scored(tokens: list[dict[str, Any]]) -> list[Scored]:
    return [(token["id"], token["logprob"]) for token in tokens]
