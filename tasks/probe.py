"""Teacher-force the path after each paraphrase, and let SQL find the critical token."""

from ppcv.core.method.probing import probe
from ppcv.core.model.stages import PROBE
from ppcv.core.store.traces import with_forks
from ppcv.tasks.stage import stage_task

task = stage_task(PROBE, probe, then=with_forks)
