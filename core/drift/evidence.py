"""What a drift check has read so far, and what the rules in sql/rules make of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from ppcv.core.model.drift import Ending, TokenReading
from ppcv.core.store.rules import apply_rule
from ppcv.core.store.tables import frame_of, schema_of


@dataclass(frozen=True)
class Measurement:
    """What was read of one question."""

    step: int
    question_id: str
    run_id: str | None = None
    # The base's path beside each of today's readings of it. Empty if it could not be read.
    readings: list[Sequence[TokenReading]] = field(default_factory=list)
    # Two of today's readings of a few tokens, which differ only by the server's noise.
    noise: Sequence[TokenReading] = ()
    ending: Ending | None = None
    # "system prompt", "prompt" or "tokenizer", if the model is not given what the base's was.
    other_input: str | None = None


class Evidence:
    """Keeps a summary of each reading in memory, and its tokens in files in `folder`."""

    def __init__(self, check_id: str, folder: Path, *, least_noise: float = 0) -> None:
        """`least_noise` is the noise in log-odds to assume even of a server that shows none."""
        self._check_id, self._folder, self._least_noise = check_id, folder, least_noise
        self._questions = [frame_of("drift_questions")]
        self._summaries = frame_of("drift_readings")
        self._files: list[Path] = []
        # Something stood out, so that later questions are worth reading thoroughly.
        self.has_doubts = False

    def add(self, measurements: Sequence[Measurement]) -> None:
        """Add the first readings of some questions."""
        rows = (
            vars(each)
            | {"check_id": self._check_id, "least_noise": self._least_noise}
            | dict(zip(("ending", "ending_probability"), each.ending or (None, None), strict=True))
            for each in measurements
        )
        self._questions.append(frame_of("drift_questions", rows))
        self.has_doubts |= any(m.ending and m.ending.place != "alike" for m in measurements)
        self._summarise(self._save(measurements, first_number=0))

    def add_repeats(self, measurements: Sequence[Measurement]) -> None:
        """Add later readings. A question that could not be read again stays undecided."""
        self.has_doubts = True
        steps = pl.col("step").is_in([each.step for each in measurements])
        first = pl.scan_parquet(self._files).filter(steps).collect()
        self._summaries = self._summaries.filter(~steps)
        self._summarise(pl.concat([first, self._save(measurements, first_number=1)]))

    def judge(self, checks: pl.DataFrame, *, replicas: int = 1) -> dict[str, pl.DataFrame]:
        """Apply the drift rules. Returns the check's rows by table, all but `drift_tokens`.

        `checks` are its rows in `drift_checks`. The model's `replicas` share the test's level.
        """
        frames = {
            "drift_checks": checks,
            "drift_questions": pl.concat(self._questions),
            "drift_readings": self._summaries,
        }
        rules = ("drift_questions", "drift_verdicts")
        return frames | {rule: apply_rule(rule, frames, replicas=replicas) for rule in rules}

    def tokens(self) -> Iterator[pl.DataFrame]:
        """Its rows in `drift_tokens`, a batch at a time."""
        return map(pl.read_parquet, self._files)

    def _save(self, measurements: Sequence[Measurement], *, first_number: int) -> pl.DataFrame:
        """Write these readings' tokens to a file, as rows of `drift_tokens`, and return them."""
        schema = schema_of("drift_tokens")
        columns = {name: schema[name] for name in TokenReading._fields}
        parts = [
            pl.DataFrame(tokens, columns, orient="row").with_columns(
                position=pl.int_range(pl.len()),
                step=each.step,
                question_id=pl.lit(each.question_id),
                run_id=pl.lit(each.run_id, pl.String),
                is_noise=is_noise,
                reading=number,
                check_id=pl.lit(self._check_id),
            )
            for each in measurements
            for is_noise, readings in ((False, each.readings), (True, [each.noise]))
            for number, tokens in enumerate(readings, first_number)
        ]
        frame = pl.concat(parts).cast(schema)
        self._files.append(self._folder / f"{len(self._files)}.parquet")
        frame.write_parquet(self._files[-1], compression="lz4")
        return frame

    def _summarise(self, tokens: pl.DataFrame) -> None:
        """Reduce these tokens to a row for each reading, and keep those rows."""
        summaries = apply_rule("drift_readings", {"drift_tokens": tokens})
        self._summaries = pl.concat([self._summaries, summaries])
