"""Which kind of server a URL is, and which model it serves."""

import json
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from ppcv.core.engines.protocol import Served
from ppcv.core.engines.servers.chat import NOT_A_SERVER, Chat
from ppcv.core.engines.servers.faults import (
    DeniedError,
    RefusedError,
    ServerFaultError,
    persist,
    reading_reply,
)
from ppcv.core.engines.servers.llama import LlamaCpp
from ppcv.core.engines.servers.served_tokenizer import is_hub_repository
from ppcv.core.engines.servers.server import Description, Server
from ppcv.core.engines.servers.sglang import Sglang
from ppcv.core.engines.servers.tgi import Tgi
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.engines.servers.vllm import Vllm
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import ModelSettings

SERVERS: dict[str, type[Server]] = {
    "tgi": Tgi,
    "vllm": Vllm,
    "sglang": Sglang,
    "llama.cpp": LlamaCpp,
    "chat": Chat,
}

# These routes do no work, so a server that is slow to answer them is not there.
_PAGE_SECONDS = 5.0


async def describe(transport: Transport, model: ModelSettings) -> Description:
    with reading_reply():
        info = await _page(transport, "/info")
        if "model_id" in info and "max_total_tokens" in info:
            return _tgi(info)
        cards = (await _page(transport, "/v1/models", needs_key=not model.model)).get("data") or []
        # Adapters are listed too, each with the model as its parent.
        card: dict[str, Any] = next((card for card in cards if not card.get("parent")), {})
        if card.get("owned_by") in ("vllm", "vllm-frontend-rs"):
            return _vllm(card, await _page(transport, "/version"))
        if card.get("owned_by") == "llamacpp" and len(cards) == 1:
            llama = _llama(card, await _page(transport, "/props"))
            if model.tokenizer or is_hub_repository(llama.name):
                return llama
            url = f"{transport.url}/v1"
            return replace(llama, kind="chat", chat_url=url, takes_template_options=True)
        # The second is the older name of the first.
        for route in ("/model_info", "/get_model_info"):
            if "model_path" in (info := await _page(transport, route)):
                return _sglang(info, card, await _page(transport, "/server_info"))
        return _chat(transport, cards, model.model)


def _chat(transport: Transport, cards: list[dict[str, Any]], wanted: str | None) -> Description:
    names = tuple(card["id"] for card in cards)
    if not wanted and len(names) != 1:
        listed = f"lists {len(names)} models. Give --model one, such as {', '.join(names[:10])}."
        unknown = f"is no inference server that describes itself. {NOT_A_SERVER}"
        raise InputError(f"What answers at {transport.url} {listed if names else unknown}")
    is_root = not urlsplit(transport.given_url).path
    return Description(
        "chat",
        wanted or names[0],
        served_name=wanted or names[0],
        chat_url=f"{transport.url}/v1" if names or is_root else transport.given_url,
        listed_names=names,
        takes_template_options=any(card.get("owned_by") == "llamacpp" for card in cards),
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


async def _page(transport: Transport, route: str, *, needs_key: bool = False) -> dict[str, Any]:
    """The JSON object at a route; empty if there is no such thing.

    Gateways answer a route that they do not know with 400, 401 or 403 as well as 404.
    """

    async def fetch() -> dict[str, Any]:
        content = await transport.fetch(route, timeout=_PAGE_SECONDS)
        return json.loads(content) if content.lstrip().startswith(b"{") else {}

    try:
        return await persist(fetch)
    except RefusedError:
        return {}
    except DeniedError:
        if needs_key:
            raise
        return {}
    except ServerFaultError as fault:
        if fault.kind == "missing":
            return {}
        raise
