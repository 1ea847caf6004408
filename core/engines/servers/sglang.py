"""SGLang, through its native /generate with token ids."""

from typing import Any

from ppcv.core.engines.protocol import Prompt, Reply, Sampling, Served
from ppcv.core.engines.servers.faults import ServerFaultError
from ppcv.core.engines.servers.logprobs import Scored, ids_and_probabilities, likeliest, score_reply
from ppcv.core.engines.servers.server import (
    NEUTRAL_SAMPLING,
    Cards,
    Description,
    LaunchFlags,
    Server,
    base_models,
)
from ppcv.core.engines.servers.transport import Transport


class Sglang(Server):
    flags = LaunchFlags(
        adapter="--enable-lora --lora-paths",
        scores="no speculative decoding",
        top_tokens="a limit on top_logprobs_num of",
        context="--context-length",
        tools="--tool-call-parser NAME",
    )
    scales_sample_logprobs = True

    @classmethod
    async def recognise(cls, transport: Transport, cards: Cards) -> Description | None:
        # A router's /generate and /model_info do not go by the model, and its chat route does.
        if len(base_models(cards)) > 1:
            return None
        # The second is the older name of the first.
        info = await transport.metadata("/model_info") or await transport.metadata(
            "/get_model_info"
        )
        if "model_path" not in info:
            return None
        card, launch = cards[0] if cards else {}, await transport.metadata("/server_info")
        return Description(
            "sglang",
            info["model_path"],
            served_name=card.get("id") or info["model_path"],
            revision=None if (version := info.get("weight_version")) == "default" else version,
            tokenizer_name=info.get("tokenizer_path"),
            max_total_tokens=card.get("max_model_len"),
            served=Served(
                # "auto" names no format, and the same one may be given by name another night.
                dtype=None if launch.get("dtype") == "auto" else launch.get("dtype"),
                quantization=launch.get("quantization"),
                server_version=launch.get("version"),
            ),
        )

    async def generate(
        self, prompt: Prompt, prefix: tuple[int, ...], max_tokens: int, sampling: Sampling | None
    ) -> Reply:
        options: dict[str, Any] = {"max_new_tokens": max_tokens, "stop": prompt.stop}
        if sampling:
            # Some releases keep the seed in 32 bits.
            options |= {"sampling_seed": sampling.seed % 2**31, **sampling.parameters}
        meta = await self._request(options, input_ids=prompt.token_ids + prefix)
        tokens = _ids_and_logprobs(meta["output_token_logprobs"])
        if (finish := meta["finish_reason"])["type"] == "length":
            return self._generation_reply(tokens, "length", sampling)
        has_stopped = finish.get("matched") in prompt.stop
        return self._generation_reply(tokens, "stop" if has_stopped else "eos", sampling)

    async def score(self, prompt: Prompt, continuation: tuple[int, ...]) -> Reply:
        # The entry at the start is null, so start one token early.
        meta = await self._request(
            {},
            input_ids=prompt.token_ids + continuation,
            logprob_start_len=len(prompt.token_ids) - 1,
            top_logprobs_num=1,
        )
        if not meta.get("input_token_logprobs"):
            raise self._no_prompt_logprobs_error()
        # It reports the vocabulary's last id as 0, so the given tokens' ids are taken from us.
        given, tops = meta["input_token_logprobs"][1:], meta["input_top_logprobs"][1:]
        positions = [
            dict(_ids_and_logprobs(top)) | {token_id: entry[0]}
            for token_id, entry, top in zip(continuation, given, tops, strict=True)
        ]
        return score_reply(continuation, positions)

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], count: int) -> Reply:
        meta = await self._request({}, input_ids=prompt.token_ids + prefix, top_logprobs_num=count)
        chosen = meta["output_token_logprobs"][0][1]
        top = _ids_and_logprobs(meta["output_top_logprobs"][0])
        return Reply(*ids_and_probabilities(likeliest(top, count, chosen=chosen)))

    async def tokenize(self, text: str) -> tuple[int, ...]:
        meta = await self._request({}, text=text, logprob_start_len=0)
        return tuple(entry[1] for entry in meta["input_token_logprobs"])

    def _chat_options(self, sampling: Sampling | None) -> dict[str, Any]:
        adapter = {"lora_path": self.adapter} if self.adapter else {}
        return super()._chat_options(sampling) | {"model": self.description.served_name} | adapter

    async def _request(self, sampling: dict[str, Any], **options: Any) -> Any:
        body = {
            "sampling_params": {**NEUTRAL_SAMPLING, "max_new_tokens": 1, **sampling},
            "return_logprob": True,
            **({"lora_path": self.adapter} if self.adapter else {}),
            **options,
        }
        meta = (await self.transport.fetch("/generate", body))["meta_info"]
        if meta["finish_reason"]["type"] not in ("stop", "length"):
            raise ServerFaultError("failed", "the server aborted the request")
        return meta


def _ids_and_logprobs(entries: list[list[Any]]) -> list[Scored]:
    return [(entry[1], entry[0]) for entry in entries]
