"""Words that the pages and the terminal share."""

from pathlib import PureWindowsPath

from ppcv.core.model.gold import ANY_OF
from ppcv.core.store.tables import Row

OUTCOMES = {
    "stable": "No paraphrase changes any token of the plain response, so its answer stands.",
    "confirmed": "The winning branch gives the initial answer, and a paraphrase agrees.",
    "unconfirmed": "No paraphrase agrees with the winning branch.",
    "revised": "The winning branch gives another answer, which replaces the initial one.",
    "unverified": "No paraphrase checked the initial answer, which stands.",
    "voted": "The answer with the largest share of the vote wins.",
    "plain": "Nothing checked this answer.",
    "undecided": "Rollouts that were skipped could change the winner.",
    "no_answer": "The model did not state an answer to the question.",
    "error": "The question failed.",
}


def short_name(name: str) -> str:
    """A file or folder without the folders above it; a Hub name as it is."""
    path = PureWindowsPath(name)
    return path.name if path.root and path.name else name


def set_name(entry: str) -> str:
    """The dataset's part of an entry's name, which is SUITE/DATASET[/MODEL][/SETTINGS]."""
    return entry.split("/")[:2][-1]


def gold_text(gold: str | None) -> str | None:
    """A gold with "or" between its aliases."""
    return gold and gold.replace(ANY_OF, " or ")


def percent(share: float | None, digits: int = 1) -> str:
    return "–" if share is None else f"{share:.{digits}%}"


def whole(count: float | None) -> str:
    """A count with its thousands marked, or "unknown"."""
    return "unknown" if count is None else f"{count:,.0f}"


def points(share: float) -> str:
    """A difference between shares in percentage points, with its sign."""
    return f"{100 * share:+.1f}".replace("-", "−")


def p_value(p: float) -> str:
    return "p\xa0<\xa00.001" if p < 0.001 else f"p\xa0=\xa0{p:.2g}"


def support_text(final: Row) -> str:
    """How well a row of final_answers is supported: its consistency, or its share of the vote."""
    if final["consistency"] is not None:
        return f"{'>=' * final['is_bound']}{final['consistency']} of {final['paraphrases']}"
    return "" if final["confidence"] is None else f"{final['confidence']:.1%}"


def support_name(rule: str) -> str:
    """What a method's confidence is called."""
    names = {"consistency": "consistency", "vote": "vote share", "weighted_vote": "vote share"}
    return names.get(rule, "confidence")
