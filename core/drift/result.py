"""What a drift check found, as data and in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ppcv.core.model.text import one_line
from ppcv.core.store import Database
from ppcv.core.store.drift import read_checks
from ppcv.core.store.tables import Row

Status = Literal["changed", "unchanged", "inconclusive"]

_CAUSES = {
    "system prompt": "the system prompt is another",
    "prompt": "the prompt's tokens are others (the template, a system prompt or the tokenizer)",
    "tokenizer": "the tokenizer is another",
    "identity": "its identity is another",
    "some questions": "only some questions or tokens moved, as from a narrow fault or one replica",
    "precision": "a small shift everywhere, as from another precision or kernel",
    "weights": "a large shift, as from other weights, an adapter or coarse quantisation",
    "position": "a shift that grows with position, as from the KV cache or position scaling",
    "unknown": "a shift too large for another precision, and small for other weights",
}


@dataclass(frozen=True)
class Drift:
    # Rows of the view drift_checks, one for each replica, the most changed first.
    checks: list[Row]

    @property
    def worst(self) -> Row:
        return self.checks[0]

    @property
    def status(self) -> Status:
        status: Status = self.worst["status"]
        return status

    @property
    def is_changed(self) -> bool | None:
        return None if self.status == "inconclusive" else self.status == "changed"

    @property
    def odd_servers(self) -> list[str]:
        """Those that changed, where another replica did not."""
        is_mixed = self.checks[-1]["status"] == "unchanged"
        return [check["server"] for check in self.checks if is_mixed and check["is_changed"]]

    @property
    def sentence(self) -> str:
        where = ""
        if self.checks[1:]:
            alike = ", ".join(c["server"] for c in self.checks if c["status"] == self.status)
            where = f"{'Unlike the other replicas, at' if self.odd_servers else 'At'} {alike}: "
        notes = filter(None, (self.worst["other_model"], self.worst["message"]))
        return one_line(" ".join([where + _sentence(self.worst), *notes]))

    def to_dict(self) -> Row:
        replicas = self.checks if len(self.checks) > 1 else []
        summary = {"is_changed": self.is_changed, "verdict": self.sentence}
        return self.worst | summary | {"odd_servers": self.odd_servers, "replicas": replicas}

    def evidence_lines(self) -> Iterator[str]:
        for check in self.checks:
            if check["tokens"]:
                where = f" at {check['server']}" if self.checks[1:] else ""
                yield f"Divergence{where}: {_figures(check)}"
        if self.worst["moved"] and (self.is_changed or self.worst["moved_questions"]):
            yield "Moved most:"
            yield from map(_moved_line, self.worst["moved"])


def drift_of_night(database: Database, run_id: str, base_run_id: str) -> Drift | None:
    newest = "(select max(checked_at) from drift_checks where run_id = $1 and base_run_id = $2)"
    checks = read_checks(database, f"run_id = $1 and checked_at = {newest}", [run_id, base_run_id])
    return Drift(checks) if checks else None


def _sentence(check: Row) -> str:
    read, high = check["questions"], check["moved_share_high"]
    moved = f"{check['moved_questions']} of {read} questions moved"
    if check["status"] == "changed":
        size = f" ({moved}; {check['divergence']:.2g} nats a token)" if check["tokens"] else ""
        return f"The model changed{size}: {_CAUSES[check['cause']]}."
    if not check["tokens"]:
        return "Drift is inconclusive, since nothing was measured."
    if high is None:
        return f"Drift was found {check['status']}, with no bound on the share that moved: {moved}."
    if check["status"] == "unchanged":
        scope = f"which rules out a move in over {high:.1%} of all"
        if read == check["base_questions"]:
            scope = "and the base has no others"
        return (
            f"The model is unchanged: {moved}, {scope}. A move is a change in log-odds of "
            f"{check['least_shift']:.2g} along a path, or {check['least_jump']:.2g} in one token."
        )
    remedy = "Use a base with more questions"
    if read < check["base_questions"]:
        remedy = f"Read more of the base's {check['base_questions']} (--limit)"
    remedy += "; 59 that stay put settle it" * (read < 59)
    freaks = check["unrepeated_moves"]
    return (
        f"Drift is inconclusive: {moved}, and up to {high:.0%} may have. The server's noise is "
        f"{check['noise']:.2g} in log-odds, and {freaks} odd readings did not repeat. {remedy}."
    )


def _figures(check: Row) -> str:
    def interval(name: str, spec: str) -> str:
        low, high = check[f"{name}_low"], check[f"{name}_high"]
        return "" if low is None else f" ({low:{spec}} to {high:{spec}})"

    return (
        f"{check['divergence']:.2g} nats a token{interval('divergence', '.2g')}, "
        f"{check['flipped_share']:.1%} of top tokens flipped{interval('flipped', '.1%')}; "
        f"log-odds moved {check['shift']:.2g} against noise of {check['noise']:.2g}; "
        f"{check['tokens']:,} tokens of {check['questions']} questions, by {check['basis']}."
    )


def _moved_line(row: Row) -> str:
    context = f" after {row['text_before']!r}" if row["text_before"] else ""
    rival = f", and {row['new_token']!r} leads" if row["new_token"] is not None else ""
    return (
        f"  {one_line(row['question_id'])}, token {row['position']}{context}: {row['token']!r} "
        f"went from {row['probability']:.4g} to {row['new_probability']:.4g}{rival}"
    )
