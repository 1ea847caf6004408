"""A template as a whole page, with its own style and scripts inside it."""

import base64
import hashlib
import re
from collections.abc import Iterator, Sequence
from datetime import UTC
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from ppcv.core.datasets.export import json_text
from ppcv.core.model.check import MEASURES
from ppcv.core.model.money import money
from ppcv.core.model.text import MISSES, one_line
from ppcv.core.report import words
from ppcv.core.report.formulas import FORMULA, formulas_in

_STYLES = ("base", "figures", "night", "list", "question")


def render(name: str, scripts: Sequence[str] = (), **context: Any) -> Iterator[str]:
    """The page of the template `name`, in pieces. Its `scripts` read `data` from the context."""
    style, script = _style(), "\n".join(read_asset(f"scripts/{each}.js") for each in scripts)
    context |= {
        "style": Markup(style),
        "script": Markup(script),
        "data": context.get("data", {}) | {"formulaPattern": FORMULA},
        # Nothing loads from anywhere, and only our own style and script apply.
        "policy": f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)};"
        " img-src data:; base-uri 'none'; form-action 'none';"
        " require-trusted-types-for 'script'; trusted-types formula",
    }
    return _environment().get_template(f"{name}.html").generate(context)


@cache
def _style() -> str:
    """Every page's CSS. It is ASCII, so that its hash holds in any encoding of the page."""
    style = "\n".join(read_asset(f"styles/{each}.css") for each in _STYLES)
    return re.sub(r"[^\x00-\x7f]", lambda found: f"\\{ord(found[0]):06x}", style)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(read_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"words": words, "MEASURES": MEASURES, "MISSES": MISSES}
    environment.filters |= {
        "percent": words.percent,
        "points": words.points,
        "whole": words.whole,
        "of": lambda count, one, many=None: f"{count:,} {one if count == 1 else many or one + 's'}",
        "p_value": words.p_value,
        "short_name": words.short_name,
        "json_text": json_text,
        "utc": lambda moment: f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
        "uri_component": lambda text: quote(text, safe=""),
        "money": lambda amount: money(amount) or None,
        "one_line": one_line,
        "visible": _visible,
        "formulas": formulas_in,
        "set_name": words.set_name,
        "gold_text": words.gold_text,
    }
    return environment


def _visible(text: str) -> str:
    """The text with its line breaks and control characters written out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text.replace("\n", "↵"))


@cache
def read_asset(name: str) -> str:
    return files("ppcv.core.report").joinpath("assets", name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    """The hash by which a content security policy allows this inline style or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
