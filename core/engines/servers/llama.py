"""llama.cpp's llama-server, through /completion with token ids."""

from collections.abc import Sequence
from typing import Any

from ppcv.core.engines.protocol import Prompt, Reply, Sampling, Served
from ppcv.core.engines.servers.faults import RefusedError
from ppcv.core.engines.servers.logprobs import Scored, ids_and_probabilities, score_reply
from ppcv.core.engines.servers.served_tokenizer import is_hub_repository
from ppcv.core.engines.servers.server import Cards, Description, LaunchFlags, Server
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.model.trace import FinishReason

_Position = dict[int, float | None]

_FINISHES: dict[str, FinishReason] = {"eos": "eos", "word": "stop", "limit": "length"}
_TOP_WHILE_FOLLOWING = 10
_TOP_FOR_PART_OF_A_CHARACTER = 200
# Logprobs are taken before the bias, so a forced token still has the model's own.
_FORCING_BIAS = 1e4
# The largest 32-bit seed means "choose one at random".
_SEEDS = 2**32 - 1
# What a slot holds from its last request moves logprobs, so texts as short as the canaries go
# without it. Reading them again costs little. For longer texts, the launch flags decide.
_LONGEST_UNCACHED = 32
# Whatever is left out, the server takes from its launch flags.
_NEUTRAL_SAMPLING = {
    "samplers": ["top_k", "temperature"],
    "temperature": 0.0,
    "dynatemp_range": 0.0,
    "mirostat": 0,
    "ignore_eos": False,
}
_NEUTRAL = {
    **_NEUTRAL_SAMPLING,
    "stop": [],
    "post_sampling_probs": False,
    "return_tokens": True,
    "response_fields": ["tokens", "completion_probabilities", "stop_type", "truncated"],
}


class LlamaCpp(Server):
    """llama-server cannot score a text, so scoring decodes greedily along it.

    A character of several tokens is asked for one position at a time: a token that ends inside one
    gets no logprobs, and output that starts inside one gets HTTP 500.
    """

    flags = LaunchFlags(
        adapter="--lora and leave out --adapter",
        scores="no speculative decoding",
        top_tokens="no backend sampling, to give n_probs of",
        context="--ctx-size, which its --parallel slots share",
        tools="--jinja",
    )
    first_score_window = 8

    @classmethod
    async def recognise(cls, transport: Transport, cards: Cards) -> Description | None:
        if [card.get("owned_by") for card in cards] != ["llamacpp"]:
            return None
        name, meta, props = (
            cards[0]["id"],
            cards[0].get("meta") or {},
            await transport.metadata("/props"),
        )
        bits = meta.get("n_params") and round(8 * meta["size"] / meta["n_params"], 2)
        quantization = f"{bits:g}-bit weights" if bits else None
        return Description(
            "llama.cpp" if transport.model.tokenizer or is_hub_repository(name) else "chat",
            name,
            served_name=name,
            max_total_tokens=props.get("default_generation_settings", {}).get("n_ctx"),
            # More would only queue there, and push one another's prefixes out of the slots.
            max_concurrent_requests=props.get("total_slots"),
            served=Served(quantization=quantization, server_version=props.get("build_info")),
            takes_template_options=True,
            drops_tools=props.get("chat_template_caps", {}).get("supports_tools") is False,
        )

    async def generate(
        self, prompt: Prompt, prefix: tuple[int, ...], max_tokens: int, sampling: Sampling | None
    ) -> Reply:
        token_ids = prompt.token_ids + prefix
        tokens: list[Scored] = []
        while len(tokens) < max_tokens and self.tokenizer.ends_inside_character(token_ids):
            tokens.append(next(iter((await self._top_logprobs(token_ids, 1)).items())))
            token_ids += (tokens[-1][0],)
            if token_ids[-1] in self.tokenizer.end_token_ids:
                return self._generation_reply(tokens, "eos")
        if len(tokens) == max_tokens:
            return self._generation_reply(tokens, "length")
        options = {"stop": prompt.stop} | _sampling_options(sampling)
        reply = await self._request(token_ids, max_tokens - len(tokens), n_probs=1, **options)
        tokens += [
            (token_id, seen.get(token_id)) for token_id, seen in self._generated_tokens(reply)
        ]
        return self._generation_reply(tokens, _FINISHES[reply["stop_type"]])

    async def score(self, prompt: Prompt, continuation: tuple[int, ...]) -> Reply:
        """Score the continuation up to and including the first token that is not the greedy one."""
        steps: Sequence[tuple[int | None, _Position]] = [(None, {})]
        if not self.tokenizer.ends_inside_character(prompt.token_ids):
            count = len(continuation)
            reply = await self._request(prompt.token_ids, count, n_probs=_TOP_WHILE_FOLLOWING)
            steps = self._generated_tokens(reply)
        positions: list[_Position] = []
        for own, (chosen, seen) in zip(continuation, steps, strict=False):
            if own not in seen:
                seen = await self._logprobs_including(
                    prompt.token_ids + continuation[: len(positions)], own
                )
            positions.append(seen)
            if own != chosen:
                break
        return score_reply(continuation[: len(positions)], positions)

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], count: int) -> Reply:
        top = await self._top_logprobs(prompt.token_ids + prefix, count)
        return Reply(*ids_and_probabilities(list(top.items())))

    def _chat_options(self, sampling: Sampling | None) -> dict[str, Any]:
        model = {"model": self.description.served_name}
        return model | _NEUTRAL_SAMPLING | _sampling_options(sampling)

    async def tokenize(self, text: str) -> tuple[int, ...]:
        body = {"content": text, "add_special": True}
        return tuple((await self.transport.fetch("/tokenize", body))["tokens"])

    async def _logprobs_including(self, token_ids: tuple[int, ...], own: int) -> _Position:
        """The next position's top logprobs, with that of the token `own` if it can be had."""
        if "\ufffd" in self.tokenizer.piece(own):
            top = await self._top_logprobs(token_ids, _TOP_FOR_PART_OF_A_CHARACTER)
            return {own: None} | top
        entry = await self._force_token(token_ids, own, 1)
        return _top(entry) | {own: entry["logprob"]}

    async def _top_logprobs(self, token_ids: tuple[int, ...], count: int) -> _Position:
        """The next position's top logprobs. A letter is forced, as a partial character has none."""
        return _top(await self._force_token(token_ids, self.tokenizer.encode("a")[-1], count))

    async def _force_token(self, token_ids: tuple[int, ...], forced: int, count: int) -> Any:
        """Generate `forced` by a logit bias, and return its entry with `count` top logprobs."""
        bias = [[forced, _FORCING_BIAS]]
        reply = await self._request(token_ids, 1, n_probs=count, logit_bias=bias)
        [entry] = reply["completion_probabilities"]
        if entry["id"] != forced:
            raise ValueError("the forced token was not chosen")
        return entry

    async def _request(self, token_ids: tuple[int, ...], count: int, **options: Any) -> Any:
        if self.adapter:
            raise RefusedError("llama-server applies the adapters that it was launched with.")
        body = {"prompt": token_ids, "n_predict": count, **_NEUTRAL, **options}
        if len(token_ids) <= _LONGEST_UNCACHED:
            body["cache_prompt"] = False
        reply = await self.transport.fetch("/completion", body)
        if reply["truncated"]:
            raise RefusedError(
                f"{self.subject} ran out of context. Launch it with a higher "
                f"{self.flags.context}, or lower --max-tokens."
            )
        return reply

    def _generated_tokens(self, reply: Any) -> list[tuple[int, _Position]]:
        """Each generated token with the logprobs seen there, which are none if it has no entry."""
        entries = list(reversed(reply.get("completion_probabilities") or ()))
        steps: list[tuple[int, _Position]] = []
        token_ids = reply["tokens"]
        for index, token_id in enumerate(token_ids):
            # One byte can end a character or stand inside one, so the id alone cannot tell.
            is_skipped = len(entries) < len(token_ids) - index and (
                self.tokenizer.ends_inside_character(token_ids[max(0, index - 3) : index + 1])
            )
            if entries and entries[-1]["id"] == token_id and not is_skipped:
                entry = entries.pop()
                steps.append((token_id, _top(entry) | {token_id: entry["logprob"]}))
            else:
                steps.append((token_id, {}))
        return steps


def _sampling_options(sampling: Sampling | None) -> dict[str, Any]:
    if sampling is None:
        return {}
    samplers = ["top_k", "temperature", *sampling.parameters.keys() & {"top_p"}]
    return {"samplers": samplers, "seed": sampling.seed % _SEEDS, **sampling.parameters}


def _top(entry: Any) -> _Position:
    """An entry's top logprobs, by token id."""
    return {each["id"]: each["logprob"] for each in entry["top_logprobs"]}
