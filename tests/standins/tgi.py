"""The stand-in as TGI: text in, special tokens added, and no top tokens in the prefill."""

import random

from aiohttp import web
from pydantic_core import to_json

from ppcv.core.engines.protocol import Sampling

_ERROR_TYPES = {422: "validation", 424: "generation", 429: "overloaded"}
_CHUNK = 1024


def error(status, message):
    body = {"error": message, "error_type": _ERROR_TYPES.get(status, "incomplete_generation")}
    return web.json_response(body, status=status)


async def info(server, body):
    return web.json_response(
        {
            "model_id": server.model_id,
            "model_sha": server.model_sha,
            "max_concurrent_requests": server.concurrency_limit,
            "max_input_tokens": server.max_input_tokens,
            "max_total_tokens": server.max_total_tokens,
            "router": "stand-in",
        }
    )


async def health(server, body):
    return web.Response()


async def tokenize(server, body):
    tokenizer = server.backend.tokenizer
    ids = tokenizer.encode(body["inputs"])
    return web.json_response([{"id": each, "text": tokenizer.piece(each)} for each in ids])


async def generate(server, body):
    tokenizer = server.backend.tokenizer
    if not isinstance(body.get("inputs"), str) or not body["inputs"]:
        return error(422, "`inputs` must be text, and not empty")
    given = body.get("parameters", {"do_sample": True})
    token_ids = tokenizer.encode(body["inputs"])[-given.get("truncate", 0) :]
    max_tokens = given.get("max_new_tokens", _CHUNK)
    if problem := _problem(server, given, len(token_ids), max_tokens):
        return error(422, f"Input validation error: {problem}")
    sampling = None
    if given.get("do_sample") or given.keys() & {"temperature", "top_k", "top_p"}:
        seed = given.get("seed", random.getrandbits(63))
        sampling = Sampling(
            seed, given.get("temperature", 1), given.get("top_k", 1000), given.get("top_p")
        )
    has_prefill = given.get("decoder_input_details") and server.prefill_logprobs
    decoded = await server.run(
        body,
        token_ids,
        adapter=given.get("adapter_id"),
        # The real router overshoots when it continues by itself.
        max_tokens=-(-max_tokens // _CHUNK) * _CHUNK if max_tokens > _CHUNK else max_tokens,
        score_from=1 if has_prefill else None,
        sampling=sampling,
        stop=given.get("stop", ()),
    )
    steps = decoded.steps
    text = tokenizer.response_text([step.token_id for step in steps], has_ended=decoded.has_ended)
    reply = {"generated_text": "" if text.endswith("\ufffd") else text}
    if not given.get("details"):
        return web.json_response(reply)

    def token(token_id, logprob):
        piece, special = tokenizer.piece(token_id), tokenizer.is_special(token_id)
        return {"id": token_id, "text": piece, "logprob": logprob, "special": special}

    prefill = [(token_ids[0], None)] if has_prefill else []
    prefill += [(step.token_id, server.blur(step.logprob)) for step in decoded.prefill]
    if server.shifts_batched_prefill and server.in_flight > 1 and prefill:
        late = [None, -9.0, *(logprob for _, logprob in prefill[1:])]
        prefill = list(zip(token_ids, late, strict=False))
    finish = "eos_token" if decoded.has_ended and len(steps) < max_tokens else "length"
    reply["details"] = {
        "finish_reason": "stop_sequence" if decoded.stop else finish,
        "generated_tokens": len(steps),
        "seed": sampling and sampling.seed,
        "prefill": [{"id": i, "text": tokenizer.piece(i), "logprob": each} for i, each in prefill],
        "tokens": [token(step.token_id, server.blur(step.warped_logprob)) for step in steps],
    }
    if count := given.get("top_n_tokens"):
        reply["details"]["top_tokens"] = [
            [token(*pair) for pair in server.top(step, _with_ties(step.distribution, count))]
            for step in steps
        ]
    # Faster than json: in a benchmark, the stand-in shares the cores with the job.
    return web.Response(body=to_json(reply), content_type="application/json")


def _with_ties(distribution, count):
    least = distribution.logprobs[:count][-1]
    return sum(logprob >= least for logprob in distribution.logprobs)


def _problem(server, given, input_tokens, max_tokens):
    if given.get("temperature", 1) <= 0:
        return "`temperature` must be above 0"
    if not 0 < given.get("top_p", 0.5) < 1:
        return "`top_p` must be between 0 and 1"
    if given.get("top_k", 1) <= 0 or max_tokens <= 0:
        return "`top_k` and `max_new_tokens` must be above 0"
    if not 0 <= given.get("seed", 0) < 2**64:
        return "`seed` must be an unsigned 64-bit number"
    if len(given.get("stop", ())) > 4:
        return "`stop` takes 4 sequences at most"
    if given.get("top_n_tokens", 0) > server.max_top_tokens:
        return f"`top_n_tokens` must be at most {server.max_top_tokens}"
    if input_tokens + min(max_tokens, _CHUNK) > server.max_total_tokens:
        return f"`inputs` tokens + `max_new_tokens` must be at most {server.max_total_tokens}"
    if input_tokens > server.max_input_tokens:
        return f"`inputs` must have at most {server.max_input_tokens} tokens, not {input_tokens}"
    return None


ROUTES = {
    ("GET", "/info"): info,
    ("GET", "/health"): health,
    ("POST", "/tokenize"): tokenize,
    ("POST", "/generate"): generate,
}
OPEN_ROUTES = {"/info", "/health"}
