"""What a drift check found, as data and in words."""

from collections.abc import Iterator
from dataclasses import dataclass

from ppcv.core.monitoring.compare.wording import one_line
from ppcv.core.store import Database
from ppcv.core.store.drift import read_checks
from ppcv.core.store.tables import Row

_CAUSES = {
    "system prompt": "the system prompt is another",
    "prompt": "the prompt's tokens are others (the template, a system prompt or the tokenizer)",
    "tokenizer": "the tokenizer is another",
    "precision": "a small shift everywhere, as from another precision or kernel",
    "weights": "a large shift, as from other weights, an adapter or coarse quantisation",
    "position": "a shift that grows with position, as from the KV cache or position scaling",
    "unknown": "the cause is unknown",
}


@dataclass(frozen=True)
class Drift:
    # Rows of the view drift_checks, one for each replica, the most changed first.
    checks: list[Row]

    @property
    def worst(self) -> Row:
        return self.checks[0]

    @property
    def is_changed(self) -> bool | None:
        """None if no server showed a change, and one was not measured."""
        verdicts = {check["is_changed"] for check in self.checks}
        return True if True in verdicts else None if None in verdicts else False

    @property
    def odd_servers(self) -> list[str]:
        """Those that changed, where another replica did not."""
        is_mixed = any(check["is_changed"] is False for check in self.checks)
        return [check["server"] for check in self.checks if is_mixed and check["is_changed"]]

    @property
    def sentence(self) -> str:
        if len(self.checks) == 1:
            return _sentence(self.worst)
        if odd := self.odd_servers:
            return f"Unlike the other replicas, at {', '.join(odd)}: {_sentence(self.worst)}"
        unmeasured = [check for check in self.checks if check["is_changed"] is None]
        if self.is_changed is None:
            return f"At {unmeasured[0]['server']}: {_sentence(unmeasured[0])}"
        return f"On {len(self.checks) - len(unmeasured)} replicas: {_sentence(self.worst)}"

    def to_dict(self) -> Row:
        replicas = self.checks if len(self.checks) > 1 else []
        summary = {"is_changed": self.is_changed, "verdict": self.sentence}
        return self.worst | summary | {"odd_servers": self.odd_servers, "replicas": replicas}

    def evidence_lines(self) -> Iterator[str]:
        for check in self.checks:
            if check["tokens"]:
                where = f" at {check['server']}" if self.checks[1:] else ""
                yield f"Drift{where}: {_figures(check)}"
        if self.is_changed and self.worst["moved"]:
            yield "Moved most:"
            yield from map(_moved_line, self.worst["moved"])


def drift_of_night(database: Database, run_id: str, base_run_id: str) -> Drift | None:
    newest = "(select max(checked_at) from drift_checks where run_id = $1 and base_run_id = $2)"
    checks = read_checks(database, f"run_id = $1 and checked_at = {newest}", [run_id, base_run_id])
    return Drift(checks) if checks else None


def _sentence(check: Row) -> str:
    note = f" {one_line(check['message'])}" if check["message"] else ""
    if check["is_changed"] is None:
        return f"Drift was not measured.{note or ' No token had two probabilities to compare.'}"
    if check["is_changed"]:
        size = f" ({check['divergence']:.2g} nats a token)" if check["tokens"] else ""
        return f"The model changed{size}: {_CAUSES[check['cause']]}.{note}"
    if not check["is_settled"]:
        return (
            f"No change was shown, but {check['questions']} questions are too few to tell: "
            f"{check['moved_questions']} moved by more than the server's noise.{note}"
        )
    least = 2 * (check["noise"] or 0) + 0.01
    return f"The model is unchanged; a shift of {least:.2g} in log-odds would have shown.{note}"


def _figures(check: Row) -> str:
    def interval(name: str, spec: str) -> str:
        low, high = check[f"{name}_low"], check[f"{name}_high"]
        return "" if low is None else f" ({low:{spec}} to {high:{spec}})"

    return (
        f"{check['divergence']:.2g} nats a token{interval('divergence', '.2g')}, "
        f"{check['flipped_share']:.1%} of top tokens flipped{interval('flipped', '.1%')}; "
        f"log-odds moved {check['shift']:.2g} against noise of {check['noise'] or 0:.2g}; "
        f"{check['tokens']:,} tokens of {check['questions']} questions, by {check['basis']}."
    )


def _moved_line(row: Row) -> str:
    context = f" after {row['text_before']!r}" if row["text_before"] else ""
    rival = f", and {row['new_token']!r} leads" if row["new_token"] is not None else ""
    return (
        f"  {one_line(row['question_id'])}, token {row['position']}{context}: {row['token']!r} "
        f"went from {row['probability']:.3f} to {row['new_probability']:.3f}{rival}"
    )
