"""The stand-in as llama-server: it scores no prompt, and skips tokens that end in a character."""

from aiohttp import web

from tests.standins.vllm import error, sampling_of


async def models(server, body):
    meta = {"n_params": 1000, "size": 1000 * server.bits // 8}
    card = {"id": server.model_id, "owned_by": "llamacpp", "meta": meta}
    return web.json_response({"object": "list", "data": [card]})


async def props(server, body):
    context = {"n_ctx": server.max_total_tokens}
    found = {"default_generation_settings": context, "total_slots": server.slots}
    caps = {"supports_tools": server.template_has_tools}
    return web.json_response(found | {"build_info": "b0", "chat_template_caps": caps})


async def tokenize(server, body):
    return web.json_response({"tokens": server.backend.tokenizer.encode(body["content"])})


async def completion(server, body):
    tokenizer, token_ids = server.backend.tokenizer, body["prompt"]
    if len(token_ids) >= server.max_total_tokens:
        return error(400, "the request exceeds the available context size")
    max_tokens = min(body["n_predict"], server.max_total_tokens - len(token_ids))
    server.context_used += len(token_ids)
    try:
        sampling = sampling_of(body, "seed")
        decoded = await server.run(
            body, token_ids, max_tokens=max_tokens, sampling=sampling, stop=body["stop"]
        )
        if server.shared_context and server.context_used > server.shared_context:
            server.failures += 1
            return error(500, "Context size has been exceeded.")
    finally:
        server.context_used -= len(token_ids)
    steps = decoded.steps
    for forced, _ in body.get("logit_bias", ()):
        [step] = steps
        step.token_id, step.logprob = forced, step.distribution.logprob(forced)
    generated = [step.token_id for step in steps]
    if not body.get("logit_bias") and tokenizer.ends_inside_character(token_ids):
        return error(500, "Failed to parse input at pos 0")
    entries = [
        {
            "id": step.token_id,
            "logprob": server.blur(step.logprob),
            "top_logprobs": [
                {"id": each, "logprob": logprob}
                for each, logprob in server.top(step, body["n_probs"])
            ],
        }
        for end, step in enumerate(steps, 1)
        if not tokenizer.ends_inside_character(generated[max(0, end - 4) : end])
    ]
    finish = "word" if decoded.stop else "limit"
    reply = {
        "tokens": generated,
        "stop_type": "eos" if generated[-1] in tokenizer.end_token_ids else finish,
        "truncated": False,
    }
    return web.json_response(reply | ({"completion_probabilities": entries} if entries else {}))


ROUTES = {
    ("GET", "/v1/models"): models,
    ("GET", "/props"): props,
    ("POST", "/tokenize"): tokenize,
    ("POST", "/completion"): completion,
}
OPEN_ROUTES = {"/v1/models"}
