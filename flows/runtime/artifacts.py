"""Summaries shown in Prefect, beside the flow run that made them."""

import re
from pathlib import Path

from prefect.artifacts import create_markdown_artifact
from prefect.context import FlowRunContext

from ppcv.core.gate.rendering import markdown, markdown_text
from ppcv.core.report.summary import accuracy_lines
from ppcv.core.store import Database
from ppcv.core.suites import Night


def name_flow_run(name: str) -> None:
    """Rename the current flow run, if there is one."""
    if (context := FlowRunContext.get()) and context.flow_run:
        context.client.update_flow_run(context.flow_run.id, name=name)


def attach_night_summary(night: Night, page: Path | None = None) -> None:
    """Attach the night's verdicts, led by the place of its page, to the current flow run."""
    # A browser follows no link from Prefect's pages to a file, so the address is there to copy.
    pointer = f"The night's page: `{page.absolute().as_uri()}`\n\n" if page else ""
    _attach(f"ppcv-night-{night.suite}", night.status, pointer + markdown(night.all_verdicts()))


def attach_run_summary(run_id: str, status: str, database: Database) -> None:
    """Attach a run's accuracies to the current flow run."""
    items = (f"- {markdown_text(line)}" for line in accuracy_lines(database, run_id))
    _attach("ppcv-run", status, "\n".join([f"Run {run_id}", "", *items]))


def _attach(key: str, status: str, body: str) -> None:
    """Attach Markdown, headed by the status, to the current flow run if there is one."""
    if FlowRunContext.get():
        create_markdown_artifact(
            f"## {status.capitalize()}\n\n{body}",
            key=re.sub(r"[^a-z0-9]+", "-", key.lower()),
            description=status.capitalize(),
        )
