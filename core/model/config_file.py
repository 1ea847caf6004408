"""Finding and reading ppcv.toml. Apart from the settings, whose checks take long to build."""

import os
import tomllib
from pathlib import Path
from typing import Any

from ppcv.core.model.errors import InputError

DEFAULT_DB = Path("ppcv.duckdb")


def config_path(config: str | Path | None = None) -> Path:
    return Path(config or os.environ.get("PPCV_CONFIG") or "ppcv.toml")


def read_config(config: str | Path | None = None) -> dict[str, Any]:
    """ppcv.toml as a dictionary; empty if there is none and none was asked for."""
    path = config_path(config)
    if not path.exists() and not (config or os.environ.get("PPCV_CONFIG")):
        return {}
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check --config.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that line.") from error
    except RecursionError:
        raise InputError(f"{path} nests its values too deeply. Flatten them.") from None


def has_settings(config: str | Path | None = None) -> bool:
    """False if neither the file nor a variable sets anything."""
    return bool(read_config(config)) or any(name.startswith("PPCV_") for name in os.environ)
