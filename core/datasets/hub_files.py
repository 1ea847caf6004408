"""Which files of a Hub repository make up a config and a split."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath
from typing import Any

from ppcv.core.datasets.table import listed
from ppcv.core.model.errors import InputError

# When a split is stored in several formats, the earliest here is read.
_SUFFIXES = (".parquet", ".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".txt")
_NOT_DATA = re.compile(
    r"dataset_(infos?|dict)\.json|(state|config)\.json|(requirements|licen[cs]e).*"
)
_SPLIT = re.compile(r"(?<![a-z])(train|test|validation|valid|val|dev)(?![a-z])")
_USUAL_SPLITS = ("test", "validation", "valid", "val", "dev")

FilesByConfig = dict[str, dict[str, list[str]]]


def choose_files(
    repository: str,
    files: Sequence[str],
    configs: Sequence[dict[str, Any]],
    config: str | None,
    split: str | None,
) -> list[str]:
    """The data files, by the `configs` of the set's card or else by their paths."""
    data = [file for file in files if _is_data(PurePosixPath(file))]
    layout = _layout_from_card(data, configs) or _layout_from_paths(data)
    if not layout:
        raise InputError(
            f"hf:{repository} has no data file that can be read ({', '.join(_SUFFIXES)}). "
            "Convert its data to one of these and give the file's path."
        )
    defaults = [entry.get("config_name", "") for entry in configs if entry.get("default")]
    config = _choose_name(
        f"hf:{repository}", "config", config, layout, (*defaults, "default", "main")
    )
    splits = layout[config]
    chosen = []
    for wanted in (split or "").split("+"):
        name = _choose_name(f"hf:{repository}:{config}", "split", wanted, splits, _USUAL_SPLITS)
        suffix = min((PurePosixPath(file).suffix for file in splits[name]), key=_SUFFIXES.index)
        chosen += [file for file in splits[name] if file.endswith(suffix)]
    return chosen


def _is_data(path: PurePosixPath) -> bool:
    is_hidden = any(part.startswith(".") for part in path.parts)
    return path.suffix in _SUFFIXES and not is_hidden and not _NOT_DATA.fullmatch(path.name.lower())


def _choose_name(
    address: str, part: str, wanted: str | None, names: Collection[str], usual: Sequence[str]
) -> str:
    """The wanted config or split, or else the only one, or else the first usual one."""
    for name in [wanted] if wanted else names if len(names) == 1 else usual:
        if name in names:
            return name
    problem = f"no {part} {wanted!r}" if wanted else f"several {part}s"
    raise InputError(
        f"{address} has {problem}. Write {address}:{part.upper()} with one of {listed(names)}."
    )


def _layout_from_card(files: list[str], configs: Sequence[dict[str, Any]]) -> FilesByConfig:
    """The data files by config and split, as the dataset's card declares them."""
    layout: FilesByConfig = {}
    for entry in configs:
        folder = f"{entry['data_dir'].rstrip('/')}/" if entry.get("data_dir") else ""
        declared = entry.get("data_files") or "**"
        if isinstance(declared, dict):
            declared = [{"split": split, "path": path} for split, path in declared.items()]
        for item in _as_list(declared):
            split, patterns = (
                (item["split"], item["path"]) if isinstance(item, dict) else ("", item)
            )
            globs = [folder + glob.removeprefix("./") for glob in _as_list(patterns)]
            for file in files:
                if any(_matches_glob(file, glob) for glob in globs):
                    splits = layout.setdefault(str(entry.get("config_name", "default")), {})
                    splits.setdefault(str(split) or _split_of(file), []).append(file)
    return layout


def _matches_glob(file: str, glob: str) -> bool:
    """As in the library `datasets`, only ** crosses folders."""
    # Imported here, since reading a local file should not wait for it.
    from fsspec.utils import glob_translate  # type: ignore[import-untyped]

    # fsspec takes ** only as a whole part of a path, and older cards have **.json.
    glob = re.sub(r"(?<=[^/*])\*\*+", "*/**", re.sub(r"\*\*+(?=[^/*])", "**/*", glob))
    return bool(re.match(glob_translate(glob), file))


def _layout_from_paths(files: list[str]) -> FilesByConfig:
    """The data files by config and split, guessed from their folders and names."""
    layout: FilesByConfig = {}
    for file in files:
        folders = PurePosixPath(file).parts[:-1]
        config = "/".join(f for f in folders if f != "data" and not _SPLIT.fullmatch(f))
        layout.setdefault(config or "default", {}).setdefault(_split_of(file), []).append(file)
    return layout


def _split_of(file: str) -> str:
    """The split that a file's path names, or else "train"."""
    names = _SPLIT.findall(file.lower())
    return str(names[-1]) if names else "train"


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
