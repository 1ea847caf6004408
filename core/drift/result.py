"""What a drift check found, as data and in words."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from ppcv.core.model.drift import DriftCheck, DriftStatus, MovedToken
from ppcv.core.model.text import one_line
from ppcv.core.model.verdict import PROMPT_CHANGED
from ppcv.core.store import Database
from ppcv.core.store.drift import read_checks_of_run

_CAUSES = {
    "system prompt": "the system prompt differs",
    "prompt": "the prompt differs (its template, system text or tokenization)",
    "tokenizer": "the tokenizer differs",
    "identity": "the server describes it differently, or scores fixed test prompts differently",
    "ending": "responses end in other places, which suggests a wrong stop token or length limit",
    "some questions": "only some questions differ, which suggests a rare fault or one bad replica",
    "precision": "the shift is small, which suggests another numeric precision or kernel",
    "weights": "the shift is large, which suggests different weights, an adapter or quantisation",
    "position": "the shift grows with position, which suggests the KV cache or position scaling",
    "unknown": "the shift is of medium size, which fits other weights or another numeric precision",
}


@dataclass(frozen=True)
class Drift:
    """A model's drift check. `checks` has one result for each replica, the most changed first."""

    checks: list[DriftCheck]

    @property
    def worst(self) -> DriftCheck:
        return self.checks[0]

    @property
    def status(self) -> DriftStatus:
        return self.worst.status

    @property
    def is_changed(self) -> bool | None:
        """None if the check was inconclusive."""
        return None if self.status == "inconclusive" else self.status == "changed"

    @property
    def odd_servers(self) -> list[str]:
        """The replicas that changed, if another did not."""
        is_mixed = self.checks[-1].status == "unchanged"
        return [str(check.server) for check in self.checks if is_mixed and check.is_changed]

    @property
    def sentence(self) -> str:
        """The finding in one line, with what would settle it if it is inconclusive."""
        where = ""
        if self.checks[1:]:
            alike = ", ".join(str(c.server) for c in self.checks if c.status == self.status)
            where = f"{'Unlike the other replicas, at' if self.odd_servers else 'At'} {alike}: "
        notes = filter(None, (self.worst.other_model, self.worst.message))
        return one_line(" ".join([where + _finding(self.worst), *notes]))

    def to_dict(self) -> dict[str, Any]:
        """What `ppcv drift --json` prints."""
        replicas = list(map(asdict, self.checks)) if self.checks[1:] else []
        summary = {"is_changed": self.is_changed, "verdict": self.sentence}
        return (
            asdict(self.worst) | summary | {"odd_servers": self.odd_servers, "replicas": replicas}
        )

    def evidence_lines(self) -> Iterator[str]:
        """Each replica's figures, then the tokens that moved most."""
        for check in self.checks:
            if check.tokens:
                where = f" at {check.server}" if self.checks[1:] else ""
                yield from _figures(check, where)
        if self.worst.moved and (self.is_changed or self.worst.moved_questions):
            yield "The tokens that moved most:"
            yield from map(_moved_line, self.worst.moved)


def drift_of_night(database: Database, run_id: str) -> Drift | None:
    """The stored drift check of a night's run, or None if it had none."""
    checks = read_checks_of_run(database, run_id)
    return Drift(checks) if checks else None


def _finding(check: DriftCheck) -> str:
    """A check's result in a sentence, with the remedy if it is inconclusive."""
    read, high = check.questions, check.moved_share_high
    sample = "questions" if read == check.base_questions else "sampled questions"
    differ = f"differ on {check.moved_questions} of" if check.moved_questions else "match on all"
    moved = f"its token probabilities {differ} {read} {sample}"
    if check.status == "changed":
        cause = _CAUSES[str(check.cause)]
        if check.cause in ("prompt", "system prompt") and not check.other_model:
            part = "template or tokenization" if check.cause == "prompt" else "system text"
            return f"{PROMPT_CHANGED} in its {part}. That alone can change the responses."
        if not check.moved_questions:
            return f"The model changed: {cause}."
        return f"The model changed: {moved}. {cause[0].upper()}{cause[1:]}."
    if not check.tokens:
        return "Drift cannot be measured."
    if high is None:
        return f"Drift was found {check.status}, with no bound on the share that moved: {moved}."
    if check.status == "unchanged":
        scope = f", so at most {high:.1%} of all questions can be affected"
        return f"The model is unchanged: {moved}{scope * (read != check.base_questions)}."
    remedy = "Use a baseline with more questions"
    if check.base_questions and read < check.base_questions:
        remedy = f"Check more of the baseline's {check.base_questions} with `ppcv drift --limit`"
    remedy += "; 59 unchanged questions would settle it" * (read < 59)
    return (
        f"It is unclear whether the model changed: {moved}, but up to {high:.0%} of all questions "
        f"could be affected. {remedy}."
    )


def _figures(check: DriftCheck, where: str) -> Iterator[str]:
    """A check's sample, changed tokens, divergence and noise, a line each."""

    def interval(low: float | None, high: float | None, spec: str) -> str:
        return "" if low is None else f" (95% interval {low:{spec}} to {high:{spec}})"

    until = ", each up to its first difference" * (check.basis == "shared start")
    sample = f"{check.tokens:,} token positions in {check.questions} responses"
    yield f"Compared{where}: {sample}{until}."
    yield (
        f"  The likeliest token changed at {check.flipped_share:.1%} of the positions"
        f"{interval(check.flipped_low, check.flipped_high, '.1%')}."
    )
    yield (
        f"  KL divergence: {check.divergence:.2g} nats per token"
        f"{interval(check.divergence_low, check.divergence_high, '.2g')}."
    )
    yield (
        f"  Typical change in a token's log-odds: {check.shift:.2f}. "
        f"Server noise alone would give about {check.noise:.2f}."
    )
    if check.unrepeated_moves:
        yield f"  Shifts that did not repeat, and were ignored: {check.unrepeated_moves}."


def _moved_line(moved: MovedToken) -> str:
    place = f"after {moved.text_before!r}" if moved.text_before else "at the start"
    rival = f" The likeliest token is now {moved.new_token!r}." * (moved.new_token is not None)
    return (
        f"  {one_line(moved.question_id)}: {place}, the probability of {moved.token!r} went from "
        f"{moved.probability:.3g} to {moved.new_probability:.3g}.{rival}"
    )
