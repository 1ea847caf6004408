"""Named sets of defaults. Whatever the user sets wins over them."""

from collections.abc import Mapping
from typing import Any

# The choices of the authors' released code, with prompts of our own that ask what theirs do.
_AUTHORS: dict[str, Any] = {
    "paraphrases": 4,
    "paraphrase_temperature": 0.85,
    "judge": "rules",
    "tie_weights": "authors",
    "fork_when_stable": True,
    "prompts": {
        "thinking": False,
        "math": {
            "system": "You are an assistant whose field is mathematics.",
            "template": "Work through this problem one step at a time, and write the final "
            "answer inside \\boxed{}.\n\n{question}",
        },
        "choice": {
            "system": "You are an assistant whose field is difficult reasoning.",
            "template": "Think this through one step at a time, drawing on logic, science and "
            'common sense. Finish with "The answer is:" and your option\'s label in '
            "parentheses.\n\n{question}\n{choices}",
        },
    },
}


def with_preset(values: Any) -> Any:
    """Unvalidated settings, with the defaults of the preset that they name filled in."""
    if not isinstance(values, Mapping) or values.get("preset") != "authors":
        return values
    merged = _AUTHORS | dict(values)
    if isinstance(prompts := merged["prompts"], Mapping):
        merged["prompts"] = _AUTHORS["prompts"] | dict(prompts)
    return merged
