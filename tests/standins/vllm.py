"""The stand-in as vLLM."""

from aiohttp import web

from ppcv.core.engines.protocol import Sampling


def error(status, message):
    return web.json_response({"error": {"message": message, "code": status}}, status=status)


def sampling_of(given, seed_key):
    """What is left out is not neutral: a real server takes it from the model's own config."""
    temperature, top_k = given.get("temperature", 0.7), given.get("top_k", 20)
    if not temperature:
        return None
    nucleus = given.get("top_p") if given.get("top_p", 1) < 1 else None
    return Sampling(given.get(seed_key, 0), temperature, top_k if top_k > 0 else 1000, nucleus)


async def models(server, body):
    card = {"owned_by": server.owned_by or server.kind}
    if not server.other_models:
        card["max_model_len"] = server.max_total_tokens
    names = (*server.other_models, server.model_id)
    cards = [{**card, "id": name, "root": name, "parent": None} for name in names]
    cards += [{**card, "id": name, "parent": server.model_id} for name in server.adapters]
    return web.json_response({"object": "list", "data": cards})


async def completions(server, body):
    tokenizer = server.backend.tokenizer
    if body["model"] not in (server.model_id, *server.other_models, *server.adapters):
        return error(404, f"no model {body['model']}")
    prompt = body["prompt"]
    token_ids = tokenizer.encode(prompt) if isinstance(prompt, str) else prompt
    max_tokens = body.get("max_tokens", 16)
    count, prompt_count = body.get("logprobs"), body.get("prompt_logprobs")
    if max(count or 0, prompt_count or 0) > server.max_top_tokens:
        return error(400, f"at most {server.max_top_tokens} logprobs are allowed")
    if len(token_ids) + max_tokens > server.max_total_tokens:
        return error(400, f"the context is {server.max_total_tokens} tokens")
    has_prefill = prompt_count is not None and server.prefill_logprobs
    decoded = await server.run(
        body,
        token_ids,
        adapter=body["model"],
        max_tokens=max_tokens,
        score_from=1 if has_prefill else None,
        sampling=sampling_of(body, "seed"),
        stop=body.get("stop", ()),
    )

    def name(token_id):
        as_id = body.get("return_tokens_as_token_ids")
        return f"token_id:{token_id}" if as_id else tokenizer.piece(token_id)

    def entries(step, count):
        return {step.token_id: server.blur(step.logprob), **dict(server.top(step, count))}

    generated = [step.token_id for step in decoded.steps]
    choice = {
        "text": tokenizer.response_text(generated, has_ended=decoded.has_ended),
        "finish_reason": "stop" if decoded.has_ended or decoded.stop else "length",
        "stop_reason": decoded.stop,
        "token_ids": generated if body.get("return_token_ids") else None,
        "prompt_token_ids": token_ids if body.get("return_token_ids") else None,
        "logprobs": None,
        "prompt_logprobs": None,
    }
    if count is not None:
        tops = [entries(step, count) for step in decoded.steps]
        choice["logprobs"] = {
            "tokens": [name(each) for each in generated],
            "token_logprobs": [top[each] for top, each in zip(tops, generated, strict=True)],
            "top_logprobs": [{name(each): top[each] for each in top} for top in tops],
        }
    if has_prefill:
        choice["prompt_logprobs"] = [None] + [
            {each: {"logprob": logprob} for each, logprob in entries(step, prompt_count).items()}
            for step in decoded.prefill
        ]
    return web.json_response({"choices": [choice], "system_fingerprint": server.fingerprint})


async def version(server, body):
    return web.json_response({"version": "0.0"})


ROUTES = {
    ("GET", "/version"): version,
    ("GET", "/v1/models"): models,
    ("POST", "/v1/completions"): completions,
}
OPEN_ROUTES = set()
