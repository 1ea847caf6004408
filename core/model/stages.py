"""The stages, in order. Reruns, costs, progress and the dry run all go by this list."""

from dataclasses import dataclass
from typing import Literal

# Beyond answering a prompt: the probabilities of generated tokens; continuing from a prefix, with
# top tokens; and scoring a given continuation.
Ability = Literal["probabilities", "continue", "score"]


@dataclass(frozen=True)
class Stage:
    name: str
    # Those whose results it reads. It skips a question for which one of them failed.
    needs: tuple["Stage", ...] = ()
    # Its rough share of a run's tokens, until the run shows better. For the time left.
    share: int = 0
    # Part of its calls' cache keys. Raise it when a change makes its stored attempts wrong.
    version: int = 1
    # What it asks of the model under test, beyond answering a prompt.
    abilities: tuple[Ability, ...] = ()


PARAPHRASE = Stage("paraphrase", share=15)
SOLVE = Stage("solve", share=15)
PROBE = Stage("probe", (PARAPHRASE, SOLVE), share=6, abilities=("score",))
CANDIDATES = Stage("candidates", (*PROBE.needs, PROBE), abilities=("continue",))
ROLLOUT = Stage("rollout", (*CANDIDATES.needs, CANDIDATES), share=45)
BASELINES = Stage("baselines", share=70)
GRADE = Stage("grade", share=3)
DECIDE = Stage("decide")

STAGES = {
    stage.name: stage
    for stage in (PARAPHRASE, SOLVE, PROBE, CANDIDATES, ROLLOUT, BASELINES, GRADE, DECIDE)
}
