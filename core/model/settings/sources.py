"""Settings come from flags, then PPCV_* variables, then ppcv.toml."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ppcv.core.model.config_file import config_path, read_config
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings.fields import Settings
from ppcv.core.model.settings.hidden import hide_extra_bodies

Model = TypeVar("Model", bound=BaseModel)

_TABLES = ("columns", "prompts", "paraphraser", "grader", "extra_body", "meta")
# Light enough for a laptop's CPU. Anything that the user sets wins over these.
# The demo comes with sound paraphrases, so it need not download the checker.
_DEMO_SETTINGS = {"judge": "rules", "top_k": 3, "max_tokens": 256}


def anchor_paths(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Make the files named in a config file relative to its folder, wherever the job starts."""
    anchored = dict(values)
    for name in ("db", "corrections", "rule"):
        if isinstance(values.get(name), str | Path):
            anchored[name] = folder / Path(values[name]).expanduser()
    for name in ("extractor", "scorer", "reader"):
        if isinstance(values.get(name), str):
            module, _, function = values[name].rpartition(":")
            file = folder / (module if module.endswith(".py") else f"{module}.py")
            if file.is_file():
                anchored[name] = f"{file.resolve()}:{function}"
    if isinstance(prompts := values.get("prompts"), Mapping):
        anchored["prompts"] = {name: _anchor_examples(v, folder) for name, v in prompts.items()}
    return anchored


def _anchor_examples(prompt: Any, folder: Path) -> Any:
    """The prompt with its file of examples found in `folder`. Any other name may be a Hub set's."""
    examples = prompt.get("examples") if isinstance(prompt, Mapping) else None
    if (
        isinstance(examples, str | Path)
        and (file := folder / Path(examples).expanduser()).is_file()
    ):
        return {**prompt, "examples": str(file.resolve())}
    return prompt


def given_values(config: str | Path | None = None, **flags: Any) -> dict[str, Any]:
    """What the user set anywhere, the strongest source winning. A flag of None was not given."""
    in_file = hide_extra_bodies(read_config(config))
    in_file.pop("suites", None)
    in_environment = {
        name: os.environ[f"PPCV_{name.upper()}"]
        for name in Settings.model_fields
        if name not in _TABLES and os.environ.get(f"PPCV_{name.upper()}")
    }
    in_flags = {name: value for name, value in flags.items() if value is not None}
    values = {
        **anchor_paths(in_file, config_path(config).parent),
        **anchor_paths(in_environment | in_flags, Path()),
    }
    if isinstance(in_file.get("meta"), dict) and isinstance(in_flags.get("meta"), dict):
        values["meta"] = in_file["meta"] | in_flags["meta"]
    return values


def load_settings(config: str | Path | None = None, **flags: Any) -> Settings:
    """The checked settings, from these flags, then PPCV_* variables, then ppcv.toml."""
    return validate(Settings, given_values(config, **flags))


def settings_for(dataset: str | Path, config: str | Path | None, flags: dict[str, Any]) -> Settings:
    """The settings for a run on `dataset`. The demo has lighter defaults."""
    defaults = _DEMO_SETTINGS if dataset == "demo" else {}
    return validate(Settings, defaults | given_values(config, **flags))


def validate(model: type[Model], values: Mapping[str, Any], *, where: str = "") -> Model:
    """Build `model`, or say what is wrong. Values are never echoed: one may be a secret."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = [_describe(model, problem, where) for problem in error.errors()]
        raise InputError(" ".join(problems)) from None


def _describe(model: type[BaseModel], problem: Mapping[str, Any], where: str) -> str:
    """One of pydantic's problems as a sentence with its remedy."""
    name = where + ".".join(str(part) for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(str(problem["loc"][-1]), model.model_fields, n=1)
        remedy = f"Did you mean '{close[0]}'?" if close else "See docs/settings.md for the list."
        return f"There is no setting '{name}'. {remedy}"
    cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not problem["loc"]:
        return str(cause)
    places = f"the flag, variable (PPCV_{name.upper()}) or line of ppcv.toml that sets it"
    if "." in name:
        places = "ppcv.toml"
    return f"Bad setting '{name}': {cause}. Correct it in {places}."
