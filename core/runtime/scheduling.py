"""Many runs as few jobs: one for each model, with models on different servers side by side."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context

from ppcv.core.model.stages import PARAPHRASE
from ppcv.core.runtime.models import Connections, connection_key
from ppcv.core.runtime.recording import Outcome
from ppcv.core.runtime.specs import RunSpec
from ppcv.core.store.pins import pinned_counts
from ppcv.core.store.questions import questions_of

# Python acts on a signal only in the main thread, and only while that is awake.
SIGNAL_POLL_SECONDS = 0.5


def run_as_jobs(
    specs: Sequence[RunSpec],
    connections: Connections,
    execute_job: Callable[[list[RunSpec]], list[Outcome]],
) -> list[Outcome]:
    """Each spec's outcome, in order. `execute_job` is given the specs that can share a job."""
    outcomes: dict[int, Outcome] = {}

    def run_in_turn(indexes: list[int]) -> None:
        for job in _grouped(indexes, lambda index: _job_key(index, specs[index])):
            try:
                found = execute_job([specs[index] for index in job])
            except Exception as error:  # noqa: BLE001 (it is returned, and stops no other job)
                found = [error] * len(job)
            outcomes.update(zip(job, found, strict=True))

    while waiting := [index for index in range(len(specs)) if index not in outcomes]:
        lanes = _grouped(_ready(waiting, specs), lambda index: _lane_key(specs[index]))
        if len(lanes) == 1:
            run_in_turn(lanes[0])
            continue
        with ThreadPoolExecutor(len(lanes), "ppcv-job") as threads:
            futures = [threads.submit(copy_context().run, run_in_turn, lane) for lane in lanes]
            try:
                while futures:
                    done, under_way = wait(futures, SIGNAL_POLL_SECONDS)
                    for future in done:
                        future.result()
                    futures = list(under_way)
            except BaseException:
                connections.interrupt()
                raise
    return [outcomes[index] for index in range(len(specs))]


def _grouped(indexes: Iterable[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for index in indexes:
        groups[key(index)].append(index)
    return list(groups.values())


def _job_key(index: int, spec: RunSpec) -> Hashable:
    """Equal for runs that can be one job. A rerun, or a run with a budget, is one by itself."""
    settings = spec.settings
    if spec.parent or settings.run_budget:
        return index
    return connection_key(settings), settings.db, settings.ray


def _lane_key(spec: RunSpec) -> Hashable:
    """Equal for jobs that must take turns: they share a server, this machine's memory or Ray."""
    settings = spec.settings
    return frozenset(() if settings.ray else (url.removesuffix("/v1") for url in settings.server))


def _ready(waiting: list[int], specs: Sequence[RunSpec]) -> list[int]:
    """Those that can start now. Of runs that would write the same pin, only the first can."""
    sharing = (index for index in waiting if specs[index].pin and PARAPHRASE in specs[index].stages)
    held_back: set[int] = set()
    for group in _grouped(sharing, lambda index: specs[index].pin):
        if len(group) > 1:
            held_back.update([index for index in group if _writes_paraphrases(specs[index])][1:])
    return [index for index in waiting if index not in held_back]


def _writes_paraphrases(spec: RunSpec) -> bool:
    """Whether some question has fewer paraphrases, in its file or pinned, than the run wants."""
    exists = spec.database.path.exists()
    pinned = pinned_counts(spec.database, spec.pin) if spec.pin and exists else {}
    return any(
        not question.paraphrases
        and pinned.get(question.key, 0) < spec.settings.paraphrases_wanted(question)
        for question in questions_of(spec.questions)
    )
