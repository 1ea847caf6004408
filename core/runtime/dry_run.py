"""What a run would reuse and what it would compute. Only the canaries reach the model."""

from collections import Counter
from contextlib import AbstractContextManager, ExitStack
from itertools import accumulate

import polars as pl

from ppcv.core.engines.identity import Identity
from ppcv.core.model.stages import DECIDE, STAGES
from ppcv.core.runtime.runner import Runner
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_frame
from ppcv.core.store.models import find_model_id
from ppcv.core.store.views import read_sql

_UNKNOWN = "unknown"


class DryRun(Runner):
    """Its shards go as far as the cache takes each question."""

    def projection(self) -> pl.DataFrame:
        """One row per stage: its cached calls, the questions with work left, and their cost."""
        counts = [self._counts[stage.name] for stage in self.stages]
        names = ("cached_calls", "cached_tokens", "known_misses")
        planned = pl.DataFrame(
            {
                "stage": [stage.name for stage in self.stages],
                **{name: [each[name] for each in counts] for name in names},
                "questions_to_do": accumulate(each["stopped"] for each in counts),
            },
            {"stage": pl.String} | dict.fromkeys((*names, "questions_to_do"), pl.Int64),
        )
        parameters = {
            "model": self.models.solver.identity.info.name if self.spec.calls_model else _UNKNOWN,
            "questions": len(self.spec.questions),
            "stages": list(STAGES),
            "settings": self.spec.settings.model_dump_json(),
        }
        with self.database.read() as connection:
            connection.register("planned", planned.with_row_index("step").to_arrow())
            return fetch_frame(connection, read_sql("projection.sql"), parameters)

    def _open(self, resources: ExitStack) -> None:
        self.stages.remove(DECIDE)
        super()._open(resources)
        self._counts = self.session.dry_counts = {name: Counter[str]() for name in STAGES}

    def _open_database(self) -> AbstractContextManager[object]:
        if not self.database.path.exists():
            self.database = Database(self._folder / "empty.duckdb")
        super()._open_database()
        return self.database.read()

    def _model_id(self, identity: Identity) -> str:
        with self.database.read() as connection:
            return find_model_id(connection, identity) or _UNKNOWN

    def _begin(
        self, model_ids: list[str], resources: ExitStack
    ) -> tuple[str, list[str], pl.DataFrame]:
        return "dry-run", model_ids or [_UNKNOWN] * 2, self.spec.questions
