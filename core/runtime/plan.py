"""All that a worker needs to know of a run."""

from dataclasses import dataclass

from ppcv.core.engines.identity import Identity
from ppcv.core.model.method import Method
from ppcv.core.model.settings import Settings
from ppcv.core.store.user_rule import UserRule


@dataclass(frozen=True)
class Plan:
    run_id: str
    settings: Settings
    methods: tuple[Method, ...]
    model_id: str
    paraphraser_id: str
    # What the writer's process found, for a worker to check: the solver's, then the paraphraser's.
    identities: tuple[Identity, ...] = ()
    rule: UserRule | None = None
    grader_id: str | None = None
    # How many rollouts a question's search may have under way, beyond those it knows it needs.
    search_width: int = 0
