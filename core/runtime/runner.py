"""`open_job`, in the form that tasks/night/explain.py subclasses."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, Self

from ppcv.core.model.method import Method
from ppcv.core.model.stages import Stage
from ppcv.core.runtime.job import open_job
from ppcv.core.runtime.models import Models
from ppcv.core.runtime.specs import RunSpec


class Runner:
    def __init__(self, spec: RunSpec, methods: Sequence[Method], stages: Sequence[Stage]) -> None:
        self.spec = replace(spec, methods=tuple(methods), only_stage=stages[0])
        self.database = spec.database

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.models = stack.enter_context(closing(Models()))
            self.models.open(self.spec.settings, self.spec.methods)
            run_id = self._begin([], stack)[0]
            job = stack.enter_context(open_job({run_id: self.spec}, self.models))
            self.writer, self.shards = job.writer, job.shards()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *details: Any) -> None:
        self._stack.__exit__(*details)

    def _begin(self, model_ids: list[str], resources: ExitStack) -> tuple[Any, ...]:
        raise NotImplementedError
