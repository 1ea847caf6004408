"""Which kind of server a URL is, and which model it serves."""

import json
from typing import Any

from ppcv.core.common.errors import InputError
from ppcv.core.engines.protocol import Served
from ppcv.core.engines.servers.faults import ServerFaultError, persist, reading_reply
from ppcv.core.engines.servers.llama import LlamaCpp
from ppcv.core.engines.servers.server import Description, Server
from ppcv.core.engines.servers.sglang import Sglang
from ppcv.core.engines.servers.tgi import Tgi
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.engines.servers.vllm import Vllm

SERVERS: dict[str, type[Server]] = {
    "tgi": Tgi,
    "vllm": Vllm,
    "sglang": Sglang,
    "llama.cpp": LlamaCpp,
}

# These routes do no work, so a server that is slow to answer them is not there.
_PAGE_SECONDS = 5.0


async def describe(transport: Transport) -> Description:
    with reading_reply():
        info = await _page(transport, "/info")
        if "model_id" in info and "max_total_tokens" in info:
            return _tgi(info)
        cards = (await _page(transport, "/v1/models")).get("data") or []
        # Adapters are listed too, each with the model as its parent.
        card: dict[str, Any] = next((card for card in cards if not card.get("parent")), {})
        if card.get("owned_by") in ("vllm", "vllm-frontend-rs"):
            return _vllm(card, await _page(transport, "/version"))
        if card.get("owned_by") == "llamacpp":
            return _llama(card, await _page(transport, "/props"))
        # The second is the older name of the first.
        for route in ("/model_info", "/get_model_info"):
            if "model_path" in (info := await _page(transport, route)):
                return _sglang(info, card, await _page(transport, "/server_info"))
    raise InputError(
        f"What answers at {transport.url} is not TGI, vLLM or SGLang. Give --server the "
        "server's root URL, with the scheme and port it listens on, as in http://localhost:8080."
    )


def _tgi(info: dict[str, Any]) -> Description:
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


def _vllm(card: dict[str, Any], build: dict[str, Any]) -> Description:
    return Description(
        "vllm",
        card.get("root") or card["id"],
        served_name=card["id"],
        max_total_tokens=card.get("max_model_len"),
        served=Served(server_version=build.get("version")),
    )


def _llama(card: dict[str, Any], props: dict[str, Any]) -> Description:
    meta = card.get("meta") or {}
    bits = meta.get("n_params") and f"{8 * meta['size'] / meta['n_params']:.2f} bits a weight"
    return Description(
        "llama.cpp",
        card["id"],
        served_name=card["id"],
        max_total_tokens=props.get("default_generation_settings", {}).get("n_ctx"),
        # More would only queue there, and push one another's prefixes out of the slots.
        max_concurrent_requests=props.get("total_slots"),
        served=Served(quantization=bits or None, server_version=props.get("build_info")),
    )


def _sglang(info: dict[str, Any], card: dict[str, Any], launch: dict[str, Any]) -> Description:
    version = info.get("weight_version")
    return Description(
        "sglang",
        info["model_path"],
        served_name=card.get("id") or info["model_path"],
        revision=None if version == "default" else version,
        tokenizer_name=info.get("tokenizer_path"),
        max_total_tokens=card.get("max_model_len"),
        served=Served(
            # "auto" names no format, and the same one may be given by name another night.
            dtype=None if launch.get("dtype") == "auto" else launch.get("dtype"),
            quantization=launch.get("quantization"),
            server_version=launch.get("version"),
        ),
    )


async def _page(transport: Transport, route: str) -> dict[str, Any]:
    """The JSON object at a route; empty if there is no such thing."""

    async def fetch() -> dict[str, Any]:
        content = await transport.fetch(route, timeout=_PAGE_SECONDS)
        return json.loads(content) if content.lstrip().startswith(b"{") else {}

    try:
        return await persist(fetch)
    except ServerFaultError as fault:
        if fault.kind == "missing":
            return {}
        raise
