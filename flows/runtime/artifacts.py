"""Summaries shown in Prefect, beside the flow run that made them."""

import re
from collections.abc import Iterable

from prefect.artifacts import create_markdown_artifact
from prefect.context import FlowRunContext

from ppcv.core.monitoring.nightly import Night
from ppcv.core.monitoring.nightly.wording import accuracy_lines, evidence_lines, verdict_lines
from ppcv.core.store import Database

_QUESTIONS_SHOWN = 100


def attach_night_summary(night: Night, database: Database) -> None:
    evidence = evidence_lines(night, database, limit=_QUESTIONS_SHOWN)
    _attach(f"ppcv-night-{night.suite}", night.status, [*verdict_lines(night), "", *evidence])


def attach_run_summary(run_id: str, status: str, database: Database) -> None:
    _attach("ppcv-run", status, [f"Run {run_id}", "", *accuracy_lines(database, run_id)])


def _attach(key: str, status: str, lines: Iterable[str]) -> None:
    if FlowRunContext.get() is None:
        return
    # As an indented block, nothing in a question or a response is read as Markdown or HTML.
    block = "\n".join(f"    {line}".rstrip() for line in lines)
    create_markdown_artifact(
        f"## {status.capitalize()}\n\n{block}\n",
        key=re.sub(r"[^a-z0-9]+", "-", key.lower()),
        description=status.capitalize(),
    )
