"""Which model answers, and where. No setting holds a secret, so all can be stored and shown."""

import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, field_validator

from ppcv.core.model.keys import content_key
from ppcv.core.model.settings.hidden import hidden_values, hide, remember, reveal
from ppcv.core.model.settings.owners import Flag, Scope
from ppcv.core.model.settings.prompts import Section

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_OWN_FIELDS = re.compile(
    r"model|messages|stream|n|max_\w*tokens|temperature|top_p|seed|stop|.*logprobs"
)


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",") if part.strip())
    return value


def _path_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value


def variable_holding(secret: str) -> AfterValidator:
    """Check that a setting names a variable, in case the secret itself was pasted there."""

    def check(name: str) -> str:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError(f"must be the upper-case name of the variable that holds {secret}")
        return name

    return AfterValidator(check)


OneOrMore = BeforeValidator(_split_commas)
_NameOrPath = Annotated[str | None, BeforeValidator(_path_as_text)]


class ModelSettings(Section):
    model: Annotated[
        _NameOrPath, Scope.MODEL, Flag("A Hub name or folder, or the model that is served.", "NAME")
    ] = None
    server: Annotated[
        tuple[str, ...], OneOrMore, Scope.CONNECTION, Flag("Repeat it for replicas.", "URL")
    ] = ()
    tokenizer: Annotated[
        _NameOrPath, Scope.MODEL, Flag("A Hub name or folder, if the server names none.", "NAME")
    ] = None
    adapter: Annotated[str | None, Scope.MODEL, Flag("A LoRA adapter on the server.", "NAME")] = (
        None
    )
    model_version: Annotated[
        str | None, Scope.MODEL, Flag("Your label for the weights, to tell them apart.", "LABEL")
    ] = None
    # The name of the variable that holds the key, never the key.
    api_key_env: Annotated[str, variable_holding("the key"), Scope.CONNECTION] = "PPCV_API_KEY"
    # For each server, retries and checks included.
    requests_per_minute: Annotated[float | None, Scope.CONNECTION] = Field(default=None, gt=0)
    # Added to each request to a chat endpoint. It holds placeholders: see hidden.py.
    extra_body: Annotated[dict[str, JsonValue], AfterValidator(hide), Scope.MODEL] = Field(
        default={}
    )

    @property
    def embedded_name(self) -> str:
        """The Hub name or absolute folder that the embedded engine loads."""
        name = self.model or DEFAULT_MODEL
        folder = Path(name).expanduser()
        return str(folder.resolve()) if folder.is_dir() else name

    @property
    def identity_version(self) -> str | None:
        """`model_version`, with a hash of any `extra_body`, which can change replies too."""
        if not self.extra_body:
            return self.model_version
        return f"{self.model_version}+{content_key(reveal(self.extra_body))}"

    def __getstate__(self) -> dict[Any, Any]:
        """Take the hidden values along to a Ray worker."""
        return super().__getstate__() | {"hidden": list(hidden_values(self.extra_body))}

    def __setstate__(self, state: dict[Any, Any]) -> None:
        for value in state["hidden"]:
            remember(value)
        super().__setstate__(state)

    @field_validator("server")
    @classmethod
    def _are_plain_urls(cls, servers: tuple[str, ...]) -> tuple[str, ...]:
        """Refuse a URL that is malformed or could hold a secret, and drop repeats and final /."""
        for server in servers:
            if set(server) & set("@?#"):
                raise ValueError("must not carry a password or query; put the key in PPCV_API_KEY")
            if not _is_http_url(server):
                raise ValueError("must be a URL such as http://localhost:8080")
        return tuple(dict.fromkeys(server.rstrip("/") for server in servers))

    @field_validator("extra_body")
    @classmethod
    def _sets_no_field_of_ours(cls, fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := list(filter(_OWN_FIELDS.fullmatch, fields)):
            raise ValueError(f"cannot set {', '.join(taken)}, which ppcv sets itself")
        return fields


def _is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        is_whole = bool((url.hostname or "").encode("idna")) and url.port != 0
    except ValueError:
        # Its message quotes the part at fault, which may be a password.
        return False
    return is_whole and url.scheme in ("http", "https") and text.isprintable() and " " not in text
