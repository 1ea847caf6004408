"""vLLM, through /v1/completions with token ids."""

from typing import Any

from ppcv.core.engines.protocol import Prompt, Reply, Sampling, Served
from ppcv.core.engines.servers.faults import ServerFaultError
from ppcv.core.engines.servers.logprobs import ids_and_probabilities, likeliest, score_reply
from ppcv.core.engines.servers.server import (
    NEUTRAL_SAMPLING,
    Cards,
    Description,
    LaunchFlags,
    Server,
    base_models,
)
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.model.errors import InputError


class Vllm(Server):
    flags = LaunchFlags(
        adapter="--enable-lora --lora-modules",
        scores="--max-logprobs 1 or more",
        top_tokens="--max-logprobs",
        context="--max-model-len",
        tools="--enable-auto-tool-choice --tool-call-parser NAME",
    )

    @classmethod
    async def recognise(cls, transport: Transport, cards: Cards) -> Description | None:
        if not cards or cards[0].get("owned_by") not in ("vllm", "vllm-frontend-rs"):
            return None
        names = base_models(cards)
        is_chosen = transport.model.model in (cards[0]["id"], cards[0].get("root") or "")
        if len(names) > 1 and not is_chosen:
            raise InputError(
                f"{transport.subject} lists {len(names)} models. Give --model one of them: "
                f"{', '.join(names[:10])}."
            )
        return Description(
            "vllm",
            cards[0].get("root") or cards[0]["id"],
            served_name=cards[0]["id"],
            max_total_tokens=cards[0].get("max_model_len"),
            served=Served(server_version=(await transport.metadata("/version")).get("version")),
        )

    async def generate(
        self, prompt: Prompt, prefix: tuple[int, ...], max_tokens: int, sampling: Sampling | None
    ) -> Reply:
        options: dict[str, Any] = {"stop": prompt.stop} if prompt.stop else {}
        if sampling:
            options |= {"seed": sampling.seed, **sampling.parameters}
        choice = await self._request(
            prompt.token_ids + prefix, max_tokens=max_tokens, logprobs=0, **options
        )
        logprobs = choice["logprobs"]["token_logprobs"]
        tokens = list(zip(choice["token_ids"], logprobs, strict=True))
        if choice["finish_reason"] == "length":
            return self._generation_reply(tokens, "length")
        return self._generation_reply(
            tokens, "stop" if choice.get("stop_reason") in prompt.stop else "eos"
        )

    async def score(self, prompt: Prompt, continuation: tuple[int, ...]) -> Reply:
        choice = await self._request(prompt.token_ids + continuation, prompt_logprobs=1)
        if not choice.get("prompt_logprobs"):
            raise self._no_prompt_logprobs_error()
        positions = [
            {int(token_id): entry["logprob"] for token_id, entry in position.items()}
            for position in choice["prompt_logprobs"][len(prompt.token_ids) :]
        ]
        return score_reply(continuation, positions)

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], count: int) -> Reply:
        choice = await self._request(prompt.token_ids + prefix, logprobs=count)
        top = [
            (int(token.removeprefix("token_id:")), logprob)
            for token, logprob in choice["logprobs"]["top_logprobs"][0].items()
        ]
        return Reply(*ids_and_probabilities(likeliest(top, count, chosen=choice["token_ids"][0])))

    async def tokenize(self, text: str) -> tuple[int, ...]:
        return tuple((await self._request(text))["prompt_token_ids"])

    async def _request(self, prompt: str | tuple[int, ...], **options: Any) -> Any:
        body = {
            "model": self.adapter or self.description.served_name,
            "prompt": prompt,
            "max_tokens": 1,
            "return_token_ids": True,
            "return_tokens_as_token_ids": True,
            **NEUTRAL_SAMPLING,
            **options,
        }
        reply = await self.transport.fetch("/v1/completions", body)
        self.transport.fingerprint = reply.get("system_fingerprint")
        choice = reply["choices"][0]
        if choice["finish_reason"] not in ("stop", "length"):
            raise ServerFaultError("failed", f"an unfinished reply ({choice['finish_reason']!r})")
        if choice.get("token_ids") is None:
            raise InputError(
                f"The vLLM at {self.transport.url} does not know return_token_ids. Upgrade it."
            )
        return choice
