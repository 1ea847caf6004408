"""A started run, as its steps see it. It holds no questions, so it can travel to a worker."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ppcv.core.engines.identity import Identity
from ppcv.core.model.method import Method
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import Stage
from ppcv.core.runtime.models import Role
from ppcv.core.store.user_rule import UserRule


@dataclass(frozen=True)
class Plan:
    run_id: str
    settings: Settings
    methods: tuple[Method, ...]
    stages: tuple[Stage, ...]
    # The ids under which each model's calls are cached.
    model_ids: Mapping[Role, str]
    # The models as the job found them. A worker checks that it has reached the same ones.
    identities: Mapping[Role, Identity] = field(default_factory=dict)
    rule: UserRule | None = None
    # How many rollouts a question's search may have under way, beyond those it knows it needs.
    search_width: int = 0
    # The ids of the questions that end a long job, which roll out a whole branch at a time.
    last_questions: frozenset[str] = frozenset()
