"""Finding and reading ppcv.toml. It does not import the settings, which are slow to import."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from ppcv.core.model.errors import InputError

DEFAULT_DB = Path("ppcv.duckdb")
_DEEPEST = 32
_LARGEST_BYTES = 1_000_000
# The parser's memory grows with the square of a dotted key's length, so this is found beforehand.
_DEEP_KEY = re.compile(
    r"""(?:^|[\[{,])(?:[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.)"""
    f"{{{2 * _DEEPEST}}}",
    re.MULTILINE,
)


def config_path(config: str | Path | None = None) -> Path:
    """The settings file: `config`, or else $PPCV_CONFIG, or else ppcv.toml."""
    return Path(config or os.environ.get("PPCV_CONFIG") or "ppcv.toml")


def read_config(config: str | Path | None = None) -> dict[str, Any]:
    """ppcv.toml as a dictionary; empty if there is none and none was asked for."""
    path = config_path(config)
    if not path.exists() and not (config or os.environ.get("PPCV_CONFIG")):
        return {}
    try:
        text = _read_text(path)
        values = None if _DEEP_KEY.search(text) else tomllib.loads(text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check --config.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that line.") from error
    except RecursionError:
        values = None
    if values is None or _depth(values) > _DEEPEST:
        raise InputError(f"{path} nests its values too deeply. Flatten them.")
    return values


def _read_text(path: Path) -> str:
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(_LARGEST_BYTES + 1)
    if len(text) > _LARGEST_BYTES:
        raise InputError(
            f"{path} is over the limit of {_LARGEST_BYTES / 1e6:g} MB for settings. Check "
            "--config, or move long examples to a file of their own."
        )
    return text


def _depth(values: dict[str, Any]) -> int:
    """How deeply the values nest, found without recursion."""
    level: list[Any] = [values]
    depth = 0
    while level := [v for each in level for v in _children(each)]:
        depth += 1
    return depth


def _children(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
