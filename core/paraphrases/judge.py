"""Whether a paraphrase means what its question does. It sees no gold and no response."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from ppcv.core.model.trace import Vetting
from ppcv.core.paraphrases.checks import find_rejection
from ppcv.core.paraphrases.meaning import CLOSE_COPY, find_change
from ppcv.core.paraphrases.words import Rewording

if TYPE_CHECKING:
    from ppcv.core.paraphrases.entailment import EntailmentModel

RULES_ALONE = "rules"
# Raise it when stored verdicts are no longer good enough. Runs may then get other paraphrases.
JUDGE_VERSION = 2

# High, since a paraphrase that is refused costs one more attempt, and a wrong one a wrong result.
_LEAST_SCORE = 0.9
# Synonyms lie at about 0.3 to 0.7, and words picked at random near 0.
_LEAST_RELATEDNESS = 0.15
_LONGEST_SWAP = 3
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
    if _has_unrelated_word(pair, model):
        return Vetting("unrelated word", 0.0)
    # Shared sentences cost time, and would drown a small change.
    before, after = pair.differing_sentences()
    # A paraphrase that has lost or changed a fact no longer entails its question.
    score = model.entailment(after, before)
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


def _has_unrelated_word(pair: Rewording, model: "EntailmentModel") -> bool:
    """Whether a near copy replaces a word by one that is far from it in the embeddings."""
    if pair.copied_share < CLOSE_COPY:
        return False
    for edit in pair.edits:
        replaced = {word for word in edit.removed if word.is_content}
        if replaced and max(len(edit.removed), len(edit.added)) <= _LONGEST_SWAP:
            others = [word.lower for word in replaced | pair.lost]
            new = (word for word in edit.added if word in pair.gained and word.number is None)
            if any(model.relatedness(word.lower, others) < _LEAST_RELATEDNESS for word in new):
                return True
    return False
