"""Finding and reading ppcv.toml. Apart from the settings, whose checks take long to build."""

import os
import tomllib
from pathlib import Path
from typing import Any

from ppcv.core.model.errors import InputError

DEFAULT_DB = Path("ppcv.duckdb")
_DEEPEST = 32


def config_path(config: str | Path | None = None) -> Path:
    return Path(config or os.environ.get("PPCV_CONFIG") or "ppcv.toml")


def read_config(config: str | Path | None = None) -> dict[str, Any]:
    """ppcv.toml as a dictionary; empty if there is none and none was asked for."""
    path = config_path(config)
    if not path.exists() and not (config or os.environ.get("PPCV_CONFIG")):
        return {}
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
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


def _depth(values: dict[str, Any]) -> int:
    """Without recursion: dotted keys nest to any depth, and the parser lets them."""
    level: list[Any] = [values]
    depth = 0
    while level := [v for each in level for v in _inside(each)]:
        depth += 1
    return depth


def _inside(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
