"""What is known of a stored run."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from ppcv.core.model.text import one_line

RunStatus = Literal["running", "complete", "partial", "sampled", "interrupted", "failed"]


@dataclass(frozen=True)
class RunInfo:
    """A row of the view `runs`. sql/views/runs.sql describes the fields."""

    run_id: str
    parent_run_id: str | None
    rerun_stage: str | None
    status: RunStatus
    message: str | None
    tag: str | None
    suite: str | None
    suite_entry: str | None
    model: str
    model_id: str
    engine: str
    model_revision: str | None
    dataset: str
    dataset_revision: str | None
    questions: int
    # As its release stored them, so settings that came later are missing.
    settings: dict[str, Any]
    release: str
    rule_version: int
    grader_version: str
    started_at: datetime
    finished_at: datetime | None
    tokens_dropped_at: datetime | None
    served_name: str | None
    dtype: str | None
    quantization: str | None
    server_version: str | None
    server_fingerprint: str | None
    canary_distance: float | None
    canary_tolerance: float | None
    rule: str | None
    is_mixed: bool
    run_number: int
    model_version: str | None
    meta: dict[str, str]

    @property
    def label(self) -> str:
        """The run's tag and id, for a message."""
        return f"{one_line(self.tag)} ({self.run_id})" if self.tag else self.run_id
