"""The page: figures, charts and traces in the template, written whole or not at all."""

import base64
import hashlib
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from ppcv.core.datasets.export import json_text
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.money import money
from ppcv.core.monitoring.compare.wording import one_line
from ppcv.core.report import words
from ppcv.core.report.charts import draw_charts
from ppcv.core.report.figures import read_figures
from ppcv.core.report.leaderboard import Leaderboard
from ppcv.core.report.leaderboard_text import footnotes, sections
from ppcv.core.report.night import read_night
from ppcv.core.report.traces import packed_traces
from ppcv.core.store import Database

_SCRIPTS = ("dom.js", "path.js", "grid.js", "trace.js", "list.js")


def write_report(database: Database, run_id: str, path: Path) -> None:
    """Write the run's report to `path`, or leave what is there untouched."""
    target = path.resolve()
    if target == database.path:
        raise InputError(f"{path} is the database itself. Name another file for the report.")
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not a plain file. Name a file for the report.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines(_render(database, run_id))
        draft.replace(target)
    except OSError as error:
        raise PpcvError(
            f"Cannot write {path}: {error.strerror}. Nothing was changed; choose another place."
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def _render(database: Database, run_id: str) -> Iterator[str]:
    figures = read_figures(database, run_id)
    question_ids = [row["question_id"] for row in figures.questions]
    style, script = _asset("report.css"), "\n".join(map(_asset, _SCRIPTS))
    return (
        _environment()
        .get_template("report.html")
        .generate(
            figures=figures,
            run=figures.run,
            night=read_night(database, figures.run["run_id"]),
            charts=draw_charts(figures),
            traces=packed_traces(database, figures.run["run_id"], question_ids),
            words=words,
            style=Markup(style),
            script=Markup(script),
            # Nothing loads from anywhere, and only our own style and script apply.
            policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)};"
            " img-src data:; base-uri 'none'; form-action 'none';"
            " require-trusted-types-for 'script'",
        )
    )


def leaderboard_page(board: Leaderboard) -> str:
    style = _asset("report.css")
    return (
        _environment()
        .get_template("leaderboard.html")
        .render(
            sections=sections(board),
            footnotes=footnotes(board),
            style=Markup(style),
            policy=f"default-src 'none'; style-src {_digest(style)}; img-src data:",
        )
    )


def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": lambda share, digits=1: "–" if share is None else f"{share:.{digits}%}",
        "points": words.points,
        "whole": lambda count: f"{count:,.0f}",
        "of": lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}",
        "p_value": words.p_value,
        "method_name": words.method_name,
        "short_name": words.short_name,
        "json_text": json_text,
        "utc": _utc,
        # As JavaScript's encodeURIComponent writes it, since the list finds a question by that.
        "uri_component": lambda text: quote(text, safe="!'()*"),
        "money": lambda amount: money(amount) or None,
        "one_line": one_line,
        "visible": lambda text: "".join(c if c.isprintable() else repr(c)[1:-1] for c in text),
    }
    return environment


def _asset(name: str) -> str:
    return files("ppcv.core.report").joinpath("assets", name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
