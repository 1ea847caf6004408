"""Whether a paraphrase means what its question does. It sees no gold and no response."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from ppcv.core.model.trace import Vetting
from ppcv.core.paraphrases.checks import find_rejection
from ppcv.core.paraphrases.meaning import find_change
from ppcv.core.paraphrases.words import Rewording

if TYPE_CHECKING:
    from ppcv.core.paraphrases.entailment import EntailmentModel

RULES_ALONE = "rules"
# Raise it when stored verdicts are no longer good enough. Runs may then get other paraphrases.
JUDGE_VERSION = 3

# High, since a paraphrase that is refused costs one more attempt, and a wrong one a wrong result.
_LEAST_SCORE = 0.99
_LOADING = threading.Lock()


def vet(judge: str, original: str, text: str, choices: Sequence[str] = ()) -> Vetting:
    """Check that `text` asks what `original` does, by rules and then by the model `judge`.

    It takes CPU time: keep it off an event loop.
    """
    if fault := find_rejection(text, original, choices=choices):
        return Vetting(fault, 0.0)
    pair = Rewording(original, text)
    if change := find_change(pair):
        return Vetting(change, 0.0)
    model = load_judge(judge)
    if model is None:
        return Vetting(None, None)
    # Shared sentences cost time, and would drown a small change.
    before, after = pair.differing_sentences()
    # Asking the other way round too costs twice as much, and rejects more sound paraphrases.
    score = model.agreement(before, after)
    return Vetting("meaning changed" if score < _LEAST_SCORE else None, round(score, 4))


def judge_id(judge: str) -> str:
    """The name under which this judge's results are cached."""
    return f"{judge}@{JUDGE_VERSION}"


def load_judge(name: str) -> "EntailmentModel | None":
    """The entailment model of this name, loaded once. None for "rules"."""
    # On a cluster's worker, many threads want it first at the same moment.
    with _LOADING:
        return None if name == RULES_ALONE else _load(name)


@cache
def _load(name: str) -> "EntailmentModel":
    from ppcv.core.paraphrases.entailment import EntailmentModel

    return EntailmentModel(name)
