"""Running a drift check: read more and more questions, until the verdict is settled."""

import time
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from ppcv.core.drift.evidence import Evidence, Measurement
from ppcv.core.drift.readings import Reader
from ppcv.core.drift.result import Drift
from ppcv.core.drift.served import least_noise, other_model
from ppcv.core.model.drift import StoredPath
from ppcv.core.model.errors import InputError, PpcvError, QuestionError
from ppcv.core.model.keys import new_attempt_id
from ppcv.core.model.method import COT
from ppcv.core.model.run import RunInfo
from ppcv.core.model.settings import Settings, validate
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.models import Models
from ppcv.core.store import Database
from ppcv.core.store.drift import StoredPaths, read_checks
from ppcv.core.store.models import stored_identity
from ppcv.core.store.pending import land_batches, write_batch
from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import frame_of

DEFAULT_LIMIT = 256
# The verdict is taken after so many questions. 59 that stay put bound the share that moved by 5%.
LOOKS = (8, 24, 59, 128, DEFAULT_LIMIT)

_NO_LOGPROBS = "The endpoint gives no logprobs."


def check_night(
    database: Database,
    bases: Sequence[RunInfo],
    runs: Mapping[str, Settings],
    models: Models | None = None,
) -> Drift:
    """Check one model against its baseline's runs, starting from the tokens of tonight's.

    `runs` has each of tonight's run ids with its settings, and `models` their open connection.
    A server that cannot be checked gives an inconclusive result, with the reason.
    """
    paths = StoredPaths(database, [base.run_id for base in bases], list(runs))
    nearest = paths.bases
    covered = [(nearest.get(run_id, bases[0].run_id), run_id) for run_id in runs]
    return _Check(database, bases, runs, paths, covered, DEFAULT_LIMIT).run(models)


def check_runs(
    database: Database,
    runs: Mapping[str, Settings],
    models: Models | None = None,
    *,
    limit: int = DEFAULT_LIMIT,
) -> Drift:
    """Check whether the model that is served now is the one that these stored runs met.

    `runs` has each run's id with today's settings. Raises if a lone server cannot be checked.
    """
    with database.read():
        bases = [find_run(database, run_id) for run_id in runs]
    paths, covered = StoredPaths(database, list(runs), []), [(run_id, None) for run_id in runs]
    return _Check(database, bases, runs, paths, covered, limit).run(models)


@dataclass(frozen=True)
class _Check:
    database: Database
    bases: Sequence[RunInfo]
    # By the id of tonight's run or, outside a night, of the base.
    settings: Mapping[str, Settings]
    paths: StoredPaths
    # Each base run with the night's run that is checked against it.
    covered: Sequence[tuple[str, str | None]]
    limit: int

    def run(self, models: Models | None) -> Drift:
        """Check each replica by itself, and store what was found."""
        servers, began = self._connection_settings.server, datetime.now(UTC)
        runs = [{"base_run_id": base, "run_id": run} for base, run in self.covered]
        check_ids = []
        for server in servers or [None]:
            check_ids.append(new_attempt_id())
            header = {"check_id": check_ids[-1], "server": server, "checked_at": began}
            checks = frame_of("drift_checks", [header | run | {"seconds": 0} for run in runs])
            with self.database.explain_disk_errors(), TemporaryDirectory() as folder:
                try:
                    self._check_server(checks, Path(folder), None if servers[1:] else models)
                except PpcvError as error:
                    if not servers[1:] and runs[0]["run_id"] is None:
                        raise
                    failed = checks.with_columns(message=pl.lit(str(error)))
                    write_batch(self.database, Evidence(check_ids[-1], Path(folder)).judge(failed))
        land_batches(self.database)
        found = read_checks(self.database, check_ids)
        if len(found) < len(check_ids):
            raise PpcvError("The drift check could not be stored, as said above. Run it again.")
        return Drift(found)

    @property
    def _connection_settings(self) -> Settings:
        return next(iter(self.settings.values()))

    @cached_property
    def _base_settings(self) -> dict[str, Settings]:
        return {base.run_id: validate(Settings, base.settings) for base in self.bases}

    def _check_server(self, checks: pl.DataFrame, folder: Path, shared: Models | None) -> None:
        """Check one replica and store its rows. Raises InputError if it cannot be checked."""
        if not len(self.paths):
            raise InputError(_why_no_tokens(self.bases))
        with self._connected(checks["server"][0], shared) as models:
            today = models.solver.identity
            if "probabilities" not in today.info.abilities:
                raise InputError(_NO_LOGPROBS)
            # Sets that joined the baseline later may have met another build of the model.
            bases = {b.model_id: b for b in self.bases if b.run_id in self.paths.base_run_ids}
            then = {name: stored_identity(self.database, name, today) for name in bases}
            differences = (other_model(base, then[name], today) for name, base in bases.items())
            can_score = all(b.engine != "chat" for b in bases.values()) and _can_score(models)
            checks = checks.with_columns(
                basis=pl.lit("path" if can_score else "shared start"),
                other_model=pl.lit(next(filter(None, differences), None), pl.String),
                base_questions=self.paths.base_questions,
            )
            noise = max(map(least_noise, then.values()))
            evidence = Evidence(checks["check_id"][0], folder, least_noise=noise)
            rows = self._read_until_settled(models, can_score, evidence, checks)
        write_batch(self.database, rows)
        for tokens in evidence.tokens():
            write_batch(self.database, {"drift_tokens": tokens})
            land_batches(self.database)

    @contextmanager
    def _connected(self, server: str | None, shared: Models | None) -> Iterator[Models]:
        """Yield the `shared` connection, or else one opened to this server alone."""
        if shared:
            yield shared
            return
        alone = {"server": (server,) if server else (), "paraphraser": None}
        with closing(Models()) as models:
            models.open(self._connection_settings.model_copy(update=alone), [COT])
            yield models

    def _read_until_settled(
        self, models: Models, can_score: bool, evidence: Evidence, checks: pl.DataFrame
    ) -> dict[str, pl.DataFrame]:
        """Returns the check's rows, as of the first look that settles it or else of the last."""
        replicas, began = len(self._connection_settings.server) or 1, time.monotonic()
        faults: list[str] = []

        def read(steps: Sequence[int], how: _Read) -> Iterator[list[Measurement]]:
            async def read_one(path: StoredPath) -> Measurement:
                settings = self.settings[path.tonight_run_id or path.base_run_id]
                then, name = self._base_settings[path.base_run_id], path.question.question_id
                # Tonight's response may have come from any replica.
                own = replace(path, tonight=None) if replicas > 1 else path
                try:
                    return await how(Reader(models.solver, own, settings, then, can_score))
                except QuestionError as error:
                    faults.append(f"Some questions could not be read, such as {name}: {error}")
                    return Measurement(path.step, name, path.tonight_run_id)

            for batch in self.paths.load(steps):
                yield models.run(together(map(read_one, batch)))

        def judge() -> dict[str, pl.DataFrame]:
            message = pl.lit(faults[-1] if faults else None, pl.String)
            so_far = checks.with_columns(seconds=time.monotonic() - began, message=message)
            return evidence.judge(so_far, replicas=replicas)

        def first(reader: Reader) -> Coroutine[Any, Any, Measurement]:
            return reader.read(is_thorough=reader.path.step < LOOKS[0] or evidence.has_doubts)

        total, done = min(len(self.paths), self.limit), 0
        repeated: set[int] = set()
        for count in (*(look for look in LOOKS if look < total), total):
            for batch in read(range(done, count), first):
                evidence.add(batch)
            done, rows = count, judge()
            while suspects := {*rows["drift_questions"].filter("is_suspect")["step"]} - repeated:
                for batch in read(sorted(suspects), Reader.read_again):
                    evidence.add_repeats(batch)
                repeated, rows = repeated | suspects, judge()
            if rows["drift_verdicts"]["is_settled"].item():
                break
        return rows


_Read = Callable[[Reader], Coroutine[Any, Any, Measurement]]


def _can_score(models: Models) -> bool:
    """Whether the model gives the probabilities of a given text. Only a trial call can tell."""
    model = models.solver
    if "score" not in model.identity.info.abilities:
        return False
    prompt, text = model.tokenizer.text_prompt("Once upon"), model.tokenizer.encode_after(" a time")
    try:
        models.run(model.engine.score(prompt, text))
    except (InputError, QuestionError):
        return False
    return True


def _why_no_tokens(bases: Sequence[RunInfo]) -> str:
    """Why the base runs have no token probabilities for the questions."""
    if all(base.engine == "chat" and not base.tokens_dropped_at for base in bases):
        return _NO_LOGPROBS
    return (
        f"Run {bases[0].run_id} has no token probabilities for these questions: it was imported, "
        "its tokens were pruned, or it has other questions."
    )
