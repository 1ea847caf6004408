"""An embedded model that this machine has met before is loaded only for a call that needs it.

A commit on the Hub never changes and float32 repeats itself, so how the model answered the
canaries is noted in the user's cache folder.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from platformdirs import user_cache_path

from ppcv.core.engines.protocol import Engine, ModelInfo, Prompt, Reply, Sampling, Served
from ppcv.core.model.errors import PpcvError
from ppcv.core.model.keys import content_key
from ppcv.core.model.settings import ModelSettings, Settings


@dataclass(frozen=True)
class Note:
    info: ModelInfo
    canaries: list[dict[str, float]]
    capacity: int
    spare_slots: int


def write_note(model: ModelSettings, settings: Settings, note: Note) -> None:
    if note.info.is_exact and (file := _file_for(model, settings)):
        info = {name: getattr(note.info, name) for name in ("revision", "context")}
        parts = [info, asdict(note.info.served), note.canaries, note.capacity, note.spare_slots]
        # Without it, the next start is only slower.
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(parts), encoding="utf-8")


def read_note(model: ModelSettings, settings: Settings) -> Note | None:
    """For the commit of this model that was last fetched."""
    with suppress(OSError, ValueError, PackageNotFoundError):
        if file := _file_for(model, settings):
            info, served, *rest = json.loads(file.read_bytes())
            known = ModelInfo(
                "embedded", model.embedded_name, is_exact=True, served=Served(**served), **info
            )
            return Note(known, *rest)
    return None


def _file_for(model: ModelSettings, settings: Settings) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    if model.tokenizer or Path(model.embedded_name).is_dir():
        return None
    config = try_to_load_from_cache(model.embedded_name, "config.json")
    if not isinstance(config, str):
        return None
    versions = map(version, ("ppcv", "torch", "transformers"))
    key = content_key(config, settings.device, settings.concurrency, *versions)
    return user_cache_path("ppcv") / "models" / f"{key}.json"


def drop_note(model: ModelSettings, settings: Settings) -> None:
    if file := _file_for(model, settings):
        file.unlink(missing_ok=True)


class DeferredEngine:
    def __init__(self, info: ModelInfo, load: Callable[[], Engine]) -> None:
        self.info = info
        self._load = load
        self._loaded: Engine | PpcvError | None = None

    def loaded(self) -> Engine:
        """Holds up the event loop, whose other calls would mostly wait for this too."""
        if self._loaded is None:
            try:
                self._loaded = self._load()
            except PpcvError as error:
                self._loaded = error
        if isinstance(self._loaded, PpcvError):
            raise self._loaded
        return self._loaded

    async def generate(
        self,
        prompt: Prompt,
        prefix: tuple[int, ...],
        *,
        max_tokens: int,
        sampling: Sampling | None = None,
    ) -> Reply:
        return await self.loaded().generate(
            prompt, prefix, max_tokens=max_tokens, sampling=sampling
        )

    async def score(self, prompt: Prompt, continuation: tuple[int, ...]) -> Reply:
        return await self.loaded().score(prompt, continuation)

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], *, count: int) -> Reply:
        return await self.loaded().top_tokens(prompt, prefix, count=count)

    async def close(self) -> None:
        if self._loaded and not isinstance(self._loaded, PpcvError):
            await self._loaded.close()
