"""One Prefect task per stage. Each takes a shard, and returns it with that stage's rows added."""

from ppcv.tasks.baselines import baselines
from ppcv.tasks.candidates import candidates
from ppcv.tasks.decide import decide
from ppcv.tasks.paraphrase import paraphrase
from ppcv.tasks.probe import probe
from ppcv.tasks.rollout import rollout
from ppcv.tasks.solve import solve

__all__ = ["baselines", "candidates", "decide", "paraphrase", "probe", "rollout", "solve"]
