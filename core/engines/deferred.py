"""An embedded model that this machine has met before is loaded only for a call that needs it.

A commit on the Hub never changes and float32 repeats itself, so how the model answered the
canaries is noted in the user's cache folder.
"""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from ppcv.core.common.errors import PpcvError
from ppcv.core.common.keys import content_key
from ppcv.core.engines.identity import Canaries
from ppcv.core.engines.protocol import Engine, ModelInfo, Prompt, Reply, Sampling, Served


@dataclass(frozen=True)
class Note:
    info: ModelInfo
    canaries: Canaries
    capacity: int
    spare_slots: int


def write_note(note: Note) -> None:
    if note.info.is_exact and (file := _file_for(note.info.name)):
        info = {name: getattr(note.info, name) for name in ("revision", "context")}
        parts = [info, asdict(note.info.served), note.canaries, note.capacity, note.spare_slots]
        # Without it, the next start is only slower.
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(parts), encoding="utf-8")


def read_note(name: str) -> Note | None:
    """For the commit of this model that was last fetched."""
    with suppress(OSError, ValueError):
        if file := _file_for(name):
            info, served, *rest = json.loads(file.read_bytes())
            known = ModelInfo("embedded", name, is_exact=True, served=Served(**served), **info)
            return Note(known, *rest)
    return None


def _file_for(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    if Path(name).is_dir():
        return None
    config = try_to_load_from_cache(name, "config.json")
    if not isinstance(config, str):
        return None
    key = content_key(config, *map(version, ("ppcv", "torch", "transformers")))
    return user_cache_path("ppcv") / "models" / f"{key}.json"


class DeferredEngine:
    def __init__(self, info: ModelInfo, load: Callable[[], Engine]) -> None:
        self.info = info
        self._load = load
        self._loading: asyncio.Future[Engine] | None = None

    async def loaded(self) -> Engine:
        loop = asyncio.get_running_loop()
        self._loading = self._loading or loop.run_in_executor(None, self._load)
        engine = await asyncio.shield(self._loading)
        if engine.info != self.info:
            raise PpcvError(f"{self.info.name} was updated as the run began. Run it again.")
        return engine

    async def generate(
        self,
        prompt: Prompt,
        prefix: tuple[int, ...],
        *,
        max_tokens: int,
        sampling: Sampling | None = None,
    ) -> Reply:
        engine = await self.loaded()
        return await engine.generate(prompt, prefix, max_tokens=max_tokens, sampling=sampling)

    async def score(self, prompt: Prompt, continuation: tuple[int, ...]) -> Reply:
        return await (await self.loaded()).score(prompt, continuation)

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], *, count: int) -> Reply:
        return await (await self.loaded()).top_tokens(prompt, prefix, count=count)

    async def close(self) -> None:
        if self._loading:
            await asyncio.wait([self._loading])
            if not self._loading.exception():
                await self._loading.result().close()
