"""Continue each branch greedily under each variant, as far as the search needs."""

from ppcv.core.method.grid import search_grid
from ppcv.core.model.stages import ROLLOUT
from ppcv.tasks.stage import stage_task

task = stage_task(ROLLOUT, search_grid)
