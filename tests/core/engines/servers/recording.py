"""One short conversation with a server, to record from a real one and to play back.

python -m tests.core.engines.servers.recording vllm http://localhost:8000
"""

import asyncio
import json
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from ppcv.core.engines.servers import Needs, connect
from ppcv.core.engines.servers.faults import ServerFaultError
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.model.settings import ModelSettings
from tests.standins import SMOL

FOLDER = Path(__file__).with_name("recorded")
# The model's chat template is not ours, and the rest is bulk that nothing reads.
_DROPPED = ("chat_template", "params", "permission", "models", "timings")


async def converse(kind, url):
    model = ModelSettings(server=url, tokenizer=None if kind == "chat" else SMOL)
    limits = {"concurrency": 1, "request_timeout": 300, "outage_timeout": 1}
    pool = await connect(model, needs=Needs(False, 5, 8), warn=print, **limits)
    try:
        prompt = pool.tokenizer.chat_prompt([{"role": "user", "content": "What is 2 plus 3?"}])
        found = {"info": pool.info, "path": await pool.generate(prompt, (), max_tokens=6)}
        if kind != "chat":
            story = pool.tokenizer.text_prompt("Once upon a time")
            found["score"] = await pool.score(story, pool.tokenizer.encode(", there was a frog."))
            found["top"] = await pool.top_tokens(story, (), count=3)
            smiles = pool.tokenizer.text_prompt("🙂🙂🙂 🙂🙂🙂 🙂🙂")
            found["split"] = await pool.generate(smiles, (), max_tokens=3)
        return found
    finally:
        await pool.close()


@contextmanager
def intercepted(exchange):
    """Pass each request to `exchange(route, body, send)`, which returns the reply as data."""
    fetch = Transport.fetch

    async def own_fetch(self, route, body=None):
        return await exchange(route, json.loads(json.dumps(body)), lambda: fetch(self, route, body))

    with patch.object(Transport, "fetch", own_fetch):
        yield


def read(kind):
    return list(map(json.loads, (FOLDER / f"{kind}.jsonl").read_text("utf-8").splitlines()))


async def replay(kind):
    exchanges = read(kind)

    async def exchange(route, body, send):
        for each in exchanges:
            if (each["route"], each["body"]) == (route, body):
                return each["reply"]
        assert body is None, f"a real server was never sent {body}; record it again"
        raise ServerFaultError("missing", "HTTP 404")

    with intercepted(exchange):
        return await converse(kind, "http://127.0.0.1:9")


def record(kind, url):
    lines = []

    def trim(pairs):
        return {key: value for key, value in pairs if key not in _DROPPED}

    async def exchange(route, body, send):
        reply = json.loads(json.dumps(await send()), object_pairs_hook=trim)
        lines.append(json.dumps({"route": route, "body": body, "reply": reply}) + "\n")
        return reply

    with intercepted(exchange):
        print(asyncio.run(converse(kind, url)))
    (FOLDER / f"{kind}.jsonl").write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    record(*sys.argv[1:])
