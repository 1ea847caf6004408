"""Extract and compare answers, then let SQL choose. Only this stage is shown the golds."""

from ppcv.core.model.stages import DECIDE
from ppcv.core.runtime.deciding import decide
from ppcv.tasks.stage import shard_task

task = shard_task(DECIDE, decide)
