"""The names of the stages, in order, and of the baselines."""

from typing import Literal, get_args

Stage = Literal["paraphrase", "solve", "probe", "candidates", "rollout", "decide"]
Baseline = Literal["self-consistency", "paraphrase-vote", "random-token", "branch-majority"]
STAGES: tuple[Stage, ...] = get_args(Stage)
BASELINES: tuple[Baseline, ...] = get_args(Baseline)
