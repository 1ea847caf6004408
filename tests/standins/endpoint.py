"""The stand-in as an OpenAI-compatible endpoint with nothing but a chat route."""

import json
import re

from aiohttp import web

from tests.standins.vllm import error, sampling_of

_OPENING = 'Paraphrase: "'
_CALL = re.compile(r"<tool_call>(.*?)</tool_call>", re.DOTALL)
_NO_PARSER = (
    '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'
)


async def models(server, body):
    cards = [{"id": name, "owned_by": "someone"} for name in (server.model_id, *server.adapters)]
    return web.json_response({"object": "list", "data": cards})


async def chat_completions(server, body):
    tokenizer = server.backend.tokenizer
    if server.kind == "chat" and body["model"] not in (server.model_id, *server.adapters):
        return error(404, f"no model {body['model']}")
    for name in server.refused_options:
        if name in body:
            return error(400, f"Unsupported parameter: '{name}'")
    # The simulated model rewords only after this opening, which a real one would write itself.
    opening = _OPENING * any(
        str(turn.get("content")).startswith(_OPENING) for turn in body["messages"]
    )
    turns = body["messages"]
    if body.get("tools"):
        if not server.tool_parser and server.kind == "vllm":
            return error(400, _NO_PARSER)
        turns = [{"role": "system", "content": f"Tools: {json.dumps(body['tools'])}"}, *turns]
    token_ids = tokenizer.chat_prompt(turns, opening=opening).token_ids
    if (most := server.cuts_prompts_to) and len(token_ids) > most:
        token_ids = tokenizer.chat_prompt(body["messages"][-1:]).token_ids[-most:]
    decoded = await server.run(
        body,
        token_ids,
        adapter=body.get("lora_path") or body["model"],
        max_tokens=body.get("max_tokens") or body["max_completion_tokens"],
        sampling=sampling_of(body, "seed"),
        stop=body.get("stop", ()),
    )
    generated = [step.token_id for step in decoded.steps]
    text = opening + tokenizer.response_text(generated, has_ended=decoded.has_ended)
    text = text.removesuffix(decoded.stop or "")
    message = {"role": "assistant", "content": text}
    if text.startswith("<think>") and body.get("reasoning_effort") != "none":
        thought, _, message["content"] = text.removeprefix("<think>").partition("</think>")
        message["reasoning_content"] = thought
    elif text.startswith("<think>"):
        message["content"] = text.partition("</think>")[2]
    choice = {
        "message": message,
        "finish_reason": "stop" if decoded.has_ended or decoded.stop else "length",
    }
    if body.get("tools") and server.tool_parser and (calls := _CALL.findall(text)):
        message["content"] = _CALL.sub("", message["content"]).strip() or None
        message["tool_calls"] = [_tool_call(json.loads(call)) for call in calls]
        # TGI reports how the text ended.
        if server.kind != "tgi":
            choice["finish_reason"] = "tool_calls"

    def entry(token_id, logprob):
        return {"token": tokenizer.piece(token_id), "logprob": logprob}

    if body.get("logprobs") and server.prefill_logprobs:
        count = body.get("top_logprobs", 0)
        entries = [
            entry(step.token_id, server.blur(step.logprob))
            | {"top_logprobs": [entry(*pair) for pair in server.top(step, count)]}
            for step in decoded.steps
        ]
        choice["logprobs"] = {"content": entries}
    usage = {"prompt_tokens": len(token_ids), "completion_tokens": len(generated)}
    reply = {"model": body["model"], "choices": [choice], "usage": usage}
    reply = (server.rewrite and server.rewrite(body, reply)) or reply
    status, reply = reply if isinstance(reply, tuple) else (200, reply)
    return web.json_response(reply, status=status)


def _tool_call(call):
    function = {"name": call["name"], "arguments": json.dumps(call.get("arguments", {}))}
    return {"id": "0", "type": "function", "function": function}


async def loaded_models(server, body):
    if server.owned_by != "library":
        return error(404, "no such route")
    loaded = {"name": f"{server.model_id}:latest", "context_length": server.cuts_prompts_to}
    return web.json_response({"models": [loaded]})


ROUTES = {
    ("GET", "/v1/models"): models,
    ("GET", "/api/ps"): loaded_models,
}
OPEN_ROUTES = set()
