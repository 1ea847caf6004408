"""What the report calls things, for a reader who has not met the method."""

from pathlib import PureWindowsPath

from ppcv.core.store.tables import Row

METHODS = {
    "cot": ("Plain decoding", "one greedy response to the question as asked"),
    "ppcv": ("PPCV", "the answer of the branch on which most paraphrases agree"),
    "self-consistency": ("Self-consistency", "a vote among sampled responses"),
    "paraphrase-vote": ("Paraphrase vote", "a vote among one response for each wording"),
    "random-token": ("Random token", "PPCV with branches at a random position"),
    "branch-majority": ("Branch majority", "a vote among all of PPCV's rollouts"),
    "adaptive-consistency": ("Adaptive consistency", "sampling until the vote's leader is safe"),
    "weighted-vote": ("Weighted vote", "a vote among samples, weighted by their probability"),
    "paraphrase-sampling": ("Paraphrase sampling", "a vote among samples from every wording"),
    "ppcv-vote": ("PPCV vote", "a paraphrase vote that adds branches where it is close"),
}
OUTCOMES = {
    "stable": "No paraphrase changes any token of the path, so the initial answer stands.",
    "confirmed": "The winning branch gives the initial answer, however few paraphrases agree.",
    "revised": "The winning branch gives another answer, which replaces the initial one.",
    "unverified": "No paraphrase checked the initial answer, which stands.",
    "undecided": "Cells that were not rolled out could change the winner.",
    "no_answer": "No response to the original question states an answer.",
    "error": "The question failed.",
}
ROBUSTNESS = {
    "original_accuracy": "Correct as first worded",
    "paraphrase_accuracy": "Correct when reworded",
    "every_wording_accuracy": "Correct in every wording",
    "any_wording_accuracy": "Correct in any wording",
    "changed_share": "Answer changes with the wording",
}
STAGES = {
    "paraphrase": "rewords the questions",
    "solve": "decodes the paths",
    "probe": "scores each path under each paraphrase",
    "candidates": "lists tokens at the critical position",
    "rollout": "continues the branches",
}


def short_name(name: str) -> str:
    """A file or folder without the folders above it; a Hub name as it is."""
    path = PureWindowsPath(name)
    return path.name if path.root and path.name else name


def method_name(method: str) -> str:
    return METHODS[method][0] if method in METHODS else method


def flags(point: Row) -> str:
    """How to run a point of the frontier."""
    if point["method"] not in METHODS:
        return f"the rule {point['method']}"
    if not point["setting"]:
        return f"--method {point['method']}"
    if not point["budget"]:
        return f"--baseline {point['method']}"
    return f"--method {point['method']} --{point['setting'].replace('_', '-')} {point['budget']}"


def points(share: float) -> str:
    return f"{100 * share:+.1f}".replace("-", "−")


def p_value(p: float) -> str:
    return "p\xa0<\xa00.001" if p < 0.001 else f"p\xa0=\xa0{p:.2g}"
