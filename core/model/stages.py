"""The stages, in order. Reruns, costs, progress and the dry run all go by this list."""

from dataclasses import dataclass
from typing import Literal

# Beyond answering a prompt: the probabilities of generated tokens; continuing from a prefix, with
# top tokens; and scoring a given continuation.
Ability = Literal["probabilities", "continue", "score"]


@dataclass(frozen=True)
class Stage:
    name: str
    # Those whose results it reads. Where one has failed for a question, it leaves that question.
    needs: tuple["Stage", ...] = ()
    # Those that can change its results, and no earlier stage's.
    settings: tuple[str, ...] = ()
    # Its rough share of a run's tokens, until the run shows better. For the time left.
    share: int = 0
    # Part of its calls' cache keys. Raise it when a change makes its stored attempts wrong.
    version: int = 1
    # What it asks of the model under test, beyond answering a prompt.
    abilities: tuple[Ability, ...] = ()


PARAPHRASE = Stage(
    "paraphrase",
    settings=(
        *("method", "seed", "paraphrases", "paraphrase_attempts", "paraphrase_temperature"),
        *("paraphraser", "judge", "embedding_model", "prompts.chat_options"),
        *("prompts.math_paraphrase", "prompts.choice_paraphrase"),
    ),
    share=15,
)
SOLVE = Stage(
    "solve",
    (),
    ("max_tokens", "prompts.math", "prompts.choice", "prompts.thinking", "prompts.thinking_budget"),
    share=15,
)
PROBE = Stage(
    "probe",
    (PARAPHRASE, SOLVE),
    ("critical_tokens", "fork_before_answer"),
    share=6,
    abilities=("score",),
)
CANDIDATES = Stage(
    "candidates",
    (*PROBE.needs, PROBE),
    ("top_k", "min_candidate_probability", "fork_when_stable"),
    abilities=("continue",),
)
ROLLOUT = Stage("rollout", (*CANDIDATES.needs, CANDIDATES), ("search", "question_budget"), share=45)
BASELINES = Stage("baselines", (), ("baseline", "samples", "sample_temperature"), share=70)
DECIDE = Stage("decide", (), ("weight_lambda", "tie_weights", "rule", "extractor", "corrections"))

STAGES = {s.name: s for s in (PARAPHRASE, SOLVE, PROBE, CANDIDATES, ROLLOUT, BASELINES, DECIDE)}
