"""The stand-in as SGLang."""

from aiohttp import web

from tests.standins.vllm import error, models, sampling_of

# Of SmolLM2's vocabulary. In a prompt's scores, SGLang reports it as 0.
_LAST_ID = 49151


async def model_info(server, body):
    paths = {"model_path": server.model_id, "tokenizer_path": server.model_id}
    return web.json_response({**paths, "weight_version": server.model_sha or "default"})


async def generate(server, body):
    tokenizer = server.backend.tokenizer
    token_ids = body.get("input_ids") or tokenizer.encode(body["text"])
    given = body.get("sampling_params", {})
    count, start = body.get("top_logprobs_num", 0), body.get("logprob_start_len", -1)
    if body.get("lora_path") not in (None, *server.adapters):
        return error(400, f"the adapter {body['lora_path']} is not loaded")
    if len(token_ids) >= server.max_total_tokens:
        return error(400, f"the context is {server.max_total_tokens} tokens")
    start = len(token_ids) - 1 if start < 0 else start
    max_tokens = min(given.get("max_new_tokens", 128), server.max_total_tokens - len(token_ids))
    decoded = await server.run(
        body,
        token_ids,
        adapter=body.get("lora_path"),
        max_tokens=max_tokens,
        score_from=start + 1,
        sampling=sampling_of(given, "sampling_seed"),
        stop=given.get("stop", ()),
    )

    def own(steps):
        return [[server.blur(step.warped_logprob), step.token_id, None] for step in steps]

    def tops(steps):
        return [[[value, each, None] for each, value in server.top(step, count)] for step in steps]

    has_stopped = decoded.stop or (decoded.has_ended and len(decoded.steps) < max_tokens)
    meta = {"finish_reason": {"type": "stop" if has_stopped else "length", "matched": decoded.stop}}
    if body.get("return_logprob"):
        given = [[p, i % _LAST_ID, None] for p, i, _ in own(decoded.prefill)]
        meta["input_token_logprobs"] = [[None, token_ids[start], None], *given]
        meta["output_token_logprobs"] = own(decoded.steps)
        if count:
            meta["input_top_logprobs"] = [None, *tops(decoded.prefill)]
            meta["output_top_logprobs"] = tops(decoded.steps)
            if not server.prefill_logprobs:
                meta["input_token_logprobs"] = []
    generated = [step.token_id for step in decoded.steps]
    text = tokenizer.response_text(generated, has_ended=decoded.has_ended)
    return web.json_response({"text": text, "output_ids": generated, "meta_info": meta})


ROUTES = {
    ("GET", "/v1/models"): models,
    ("GET", "/model_info"): model_info,
    ("POST", "/generate"): generate,
}
OPEN_ROUTES = set()
