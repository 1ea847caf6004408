"""What a rerun takes from its parent, and which changes it refuses."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from ppcv.core.datasets.logs import HARNESSES
from ppcv.core.model.config_file import config_path
from ppcv.core.model.errors import InputError
from ppcv.core.model.run import RunInfo
from ppcv.core.model.settings import Settings, given_values, load_settings, validate
from ppcv.core.model.settings.hidden import lacks_variable
from ppcv.core.model.settings.owners import FileFlag, Scope, flag_in
from ppcv.core.model.stages import BASELINES, DECIDE, GRADE, PARAPHRASE, SOLVE, STAGES, Stage
from ppcv.core.runtime.specs import (
    RunSpec,
    read_dataset,
    resolve_paths,
    with_corrections,
    with_prompts,
)
from ppcv.core.store import Database
from ppcv.core.store.imports import check_rerun_of_baseline_file
from ppcv.core.store.rescoring import GRADING_SETTINGS
from ppcv.core.store.runs import find_run
from ppcv.core.store.traces import read_parent_questions, read_rows
from ppcv.core.store.user_rule import read_rule

log = logging.getLogger(__name__)

# Settings by name, as JSON or TOML has them.
Values = dict[str, Any]

# A user's rule is tried on this many of the parent's questions before the rerun starts.
_RULE_TRIAL = 512


def resolve_rerun(
    run: str, start: str | None, config: str | Path | None, flags: dict[str, Any]
) -> tuple[RunInfo, Stage, Settings]:
    """A rerun's parent, first stage and settings. InputError for a change that it cannot make."""
    # With none named, every change counts, and the earliest decides.
    if (stage := STAGES.get(start or PARAPHRASE.name)) is None:
        raise InputError(f"There is no stage '{start}'. The stages are {', '.join(STAGES)}.")
    flags = {name: value for name, value in flags.items() if value is not None}
    if flags.get("fresh"):
        raise InputError("A rerun reuses the earlier run's calls. For --fresh, use `ppcv run`.")
    here = load_settings(config, **{n: flags.get(n) for n in ("db", "lock_timeout")})
    database = Database(here.db, lock_timeout=here.lock_timeout)
    check_rerun_of_baseline_file(database, parent := find_run(database, run))

    given, values = given_values(config, **flags), _inherited(parent)
    values |= _config_changes(given, values, stage)
    values |= {name: given[name] for name in given if name in flags or _is_per_start(name)}
    settings = resolve_paths(validate(Settings, {**values, "fresh": False}))
    changes = changes_from(parent, settings.model_dump(mode="json"))
    if not start:
        owners = [Settings.owner_of(name) for name in changes]
        stage = next((each for each in STAGES.values() if each in owners), DECIDE)
    if parent.engine in HARNESSES and stage != DECIDE:
        raise InputError(
            f"Run {parent.run_id} was imported from {parent.engine} and has no tokens, so "
            "only --stage decide can be rerun."
        )
    if parent.tokens_dropped_at and stage not in (GRADE, DECIDE):
        raise InputError(
            f"The tokens of run {parent.run_id} were dropped, so only --stage decide can be "
            "rerun. For the other stages, use `ppcv run`."
        )
    for name in changes:
        _check_change(name, parent, stage, settings)
    return parent, stage, settings


def rerun_spec(
    run: str, start: str | None, config: str | Path | None, flags: dict[str, Any]
) -> RunSpec:
    """The spec of a rerun of `run` from the stage `start`, over its parent's questions."""
    parent, stage, settings = resolve_rerun(run, start, config, flags)
    database = Database(settings.db, lock_timeout=settings.lock_timeout)
    questions = read_parent_questions(database, parent.run_id)
    if questions.height < parent.questions:
        raise InputError(
            f"Run {parent.run_id} has finished {questions.height} of {parent.questions} "
            "questions. Resume it by running its command again, then rerun it."
        )
    _warn_of_changed_file(parent, questions, settings, config_path(config).parent)
    _warn_of_unused(given_values(config, **flags), settings)
    is_changed = changes_from(parent, settings.model_dump(mode="json"))
    if is_changed and stage in (PARAPHRASE, SOLVE, BASELINES):
        questions = with_prompts(questions, settings)
    spec = RunSpec(
        settings,
        parent.dataset,
        parent.dataset_revision,
        with_corrections(questions, settings),
        read_rule(settings.rule) if settings.rule else None,
        parent=parent,
        rerun_stage=stage,
    )
    if spec.rule:
        # So that a faulty rule leaves no failed run to be the next rerun's `latest`.
        spec.rule.answers(read_rows(database, parent.run_id, questions=_RULE_TRIAL))
    return spec


def rejudging_spec(run_id: str, like: RunSpec) -> RunSpec:
    """The spec of a rerun that judges a run's responses by another's grader model and golds."""
    database = like.database
    check_rerun_of_baseline_file(database, parent := find_run(database, run_id))
    taken = {
        name: getattr(like.settings, name) for name in (*GRADING_SETTINGS, "db", "lock_timeout")
    }
    settings = validate(Settings, _inherited(parent) | taken | {"corrections": None, "rule": None})
    today = like.questions.unique("question_key", keep="first").select(
        "question_key", "kind", "gold", "is_excluded"
    )
    questions = with_corrections(read_parent_questions(database, run_id), settings)
    return RunSpec(
        settings,
        parent.dataset,
        parent.dataset_revision,
        questions.update(today, on="question_key", include_nulls=True),
        parent=parent,
        rerun_stage=GRADE,
    )


def changes_from(parent: RunInfo, settings: Values) -> dict[str, tuple[Any, Any]]:
    """Each setting in which a rerun differs from its parent, with the old value and the new."""
    before = validate(Settings, _inherited(parent)).model_dump(mode="json")
    old = dict(_flatten(before))
    return {
        name: (old[name], new)
        for name, new in _flatten(settings)
        if not _is_per_start(name) and new != old[name]
    }


def _inherited(parent: RunInfo) -> Values:
    """The parent's settings that a rerun keeps."""
    return {name: value for name, value in parent.settings.items() if not _is_per_start(name)}


def _is_per_start(name: str) -> bool:
    """Whether a rerun drops this setting: it describes one start of a command, or is unknown."""
    is_known = name.partition(".")[0] in Settings.model_fields
    return not is_known or Settings.owner_of(name) == Scope.INVOCATION


def _warn_of_unused(given: Values, settings: Settings) -> None:
    """Warn of stage settings in ppcv.toml or a variable that this rerun does not take."""
    staged = [n for n in given if n != "prompts" and isinstance(Settings.owner_of(n), Stage)]
    wanted = resolve_paths(validate(Settings, {name: given[name] for name in staged}))
    if unused := [name for name in staged if getattr(wanted, name) != getattr(settings, name)]:
        log.warning(
            "The rerun keeps the earlier run's %s, whatever ppcv.toml or a variable says. To "
            "change one, give its flag or, if it has none, leave out --stage.",
            ", ".join(unused),
        )


def _warn_of_changed_file(
    parent: RunInfo, questions: pl.DataFrame, settings: Settings, folder: Path
) -> None:
    """Warn if the question file has changed since the parent read it."""
    name = parent.dataset
    files = [Path(name), folder / Path(name).expanduser()]
    file = next(filter(Path.is_file, files[::-1] if parent.suite else files), None)
    if file is None or hashlib.sha256(file.read_bytes()).hexdigest() == parent.dataset_revision:
        return
    difference = ""
    with suppress(InputError):
        today = read_dataset(file, settings).questions.join(
            questions, "question_id", suffix="_then"
        )
        count = today["gold"].ne_missing(today["gold_then"]).sum()
        difference = f", with {count} other gold{'s' * (count != 1)}"
    log.warning(
        "%s has changed since run %s%s, but a rerun keeps the old questions and golds. To use the "
        "new file, repeat `ppcv run`, which reuses every cached call. If the model is not "
        "available, give the new golds as --corrections.",
        name,
        parent.run_id,
        difference,
    )


def _config_changes(given: Values, inherited: Values, stage: Stage) -> Values:
    """Values from ppcv.toml for this stage and later ones. Earlier stages keep the parent's."""
    names = [name for name in given if not _is_per_start(name) and _follows_config(name)]
    # A rerun that sends no request must work without the variable that holds a key.
    names = [name for name in names if not lacks_variable(given[name])]
    configured = validate(Settings, {n: given[n] for n in names}).model_dump(mode="json")
    changes = {name: configured[name] for name in names if not _is_earlier(name, stage)}
    if "prompts" in names:
        changes["prompts"] = inherited["prompts"] | {
            name: configured["prompts"][name]
            for name in dict(given["prompts"])
            if not _is_earlier(f"prompts.{name}", stage)
        }
    return changes


def _follows_config(name: str) -> bool:
    """Whether a rerun takes this setting from ppcv.toml. Not if a flag may have set it."""
    flag = flag_in(Settings.model_fields[name])
    return flag is None or isinstance(flag, FileFlag)


def _flatten(settings: Values) -> Iterator[tuple[str, Any]]:
    """Each name and value, with each prompt by itself, as in `prompts.math`."""
    yield from ((name, value) for name, value in settings.items() if name != "prompts")
    yield from ((f"prompts.{name}", value) for name, value in settings["prompts"].items())


def _is_earlier(name: str, stage: Stage) -> bool:
    """Whether the setting `name` belongs to a stage before this one."""
    order, owner = list(STAGES.values()), Settings.owner_of(name)
    return isinstance(owner, Stage) and order.index(owner) < order.index(stage)


def _check_change(name: str, parent: RunInfo, stage: Stage, settings: Settings) -> None:
    """Raise InputError if a rerun from `stage` cannot change this setting."""
    owner = Settings.owner_of(name)
    if owner == Scope.QUESTIONS:
        kept = "defaults" if name == "preset" else "questions"
        raise InputError(f"A rerun cannot change the {kept}. To change {name}, use `ppcv run`.")
    if owner == Scope.MODEL and (name != "model" or settings.model != parent.model):
        raise other_model_error(parent)
    if _is_earlier(name, stage):
        raise InputError(
            f"{name} belongs to the stage {owner.name}, which comes before {stage.name}. "
            f"Rerun with --stage {owner.name}."
        )


def other_model_error(parent: RunInfo) -> InputError:
    return InputError(
        f"Run {parent.run_id} used another model ({parent.model}, id {parent.model_id}), "
        "and a rerun cannot mix models. Use that model, or start anew with `ppcv run`."
    )
