"""What a rerun takes from its parent, and which changes it refuses."""

import hashlib
import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from ppcv.core.model.config_file import config_path
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import Settings, given_values, load_settings, validate
from ppcv.core.model.stages import DECIDE, PARAPHRASE, STAGES, Stage
from ppcv.core.runtime.orders import Order, correct, read_dataset, settle
from ppcv.core.store import Database
from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import Row
from ppcv.core.store.traces import read_rows

log = logging.getLogger(__name__)

_OWNER = {name: stage for stage in STAGES.values() for name in stage.settings}
_DATASET_SETTINGS = (
    *("limit", "sample", "columns"),
    *("encoding", "sheet", "decimal", "skip_bad_rows"),
)
_MODEL_SETTINGS = ("model", "tokenizer", "adapter", "model_version")
# These describe one invocation, so a rerun never inherits them.
_OWN_SETTINGS = ("db", "tag", "fresh", "run_budget", "ray", "lock_timeout", "device")
# These have no flag, or name files that the user edits, so ppcv.toml is how they are changed.
_FROM_CONFIG = (
    *("prompts", "paraphraser", "paraphrase_attempts", "paraphrase_temperature"),
    *("embedding_model", "sample_temperature", "weight_lambda", "extractor", "corrections"),
    *("request_timeout", "outage_timeout", "canary_tolerance", "requests_per_minute"),
    *("prompt_price", "generated_price", "rule", "tie_weights", "fork_when_stable"),
)

_RULE_TRIAL = 512

_PARENT_QUESTIONS = """
select
    questions.* exclude (gold, file_gold, is_excluded, correction),
    questions.file_gold as gold,
    given.paraphrases
from store.questions
left join (
    select question_id, list(text order by attempt) as paraphrases
    from store.paraphrases
    where run_id = $run_id and source = 'file'
    group by question_id
) as given using (question_id)
where run_id = $run_id
order by ordinal
"""


def order_rerun(
    run: str, start: str | None, config: str | Path | None, flags: dict[str, Any]
) -> Order:
    # With none named, every change counts, and the earliest decides.
    if (stage := STAGES.get(start or PARAPHRASE.name)) is None:
        raise InputError(f"There is no stage '{start}'. The stages are {', '.join(STAGES)}.")
    flags = {name: value for name, value in flags.items() if value is not None}
    if flags.get("fresh"):
        raise InputError("A rerun reuses its parent's attempts. For --fresh, use `ppcv run`.")
    here = load_settings(config, **{n: flags.get(n) for n in ("db", "lock_timeout")})
    database = Database(here.db, lock_timeout=here.lock_timeout)
    parent = find_run(database, run)
    questions = database.query(_PARENT_QUESTIONS, {"run_id": parent["run_id"]})

    given = given_values(config, **flags)
    inherited = validate(Settings, {**parent["settings"], "ray": None}).model_dump(mode="json")
    values = {name: value for name, value in inherited.items() if name not in _OWN_SETTINGS}
    values |= {name: given[name] for name in (*_OWN_SETTINGS, *flags) if name in given}
    values |= _config_changes(given, inherited, stage, skipping=flags)
    settings = settle(validate(Settings, {**values, "fresh": False}))
    changes = _changes(inherited, settings.model_dump(mode="json"))
    if not start:
        owners = [_OWNER.get(name) for name in changes]
        stage = next((each for each in STAGES.values() if each in owners), DECIDE)
    _check_parent(parent, stage, questions.height)
    _notice_other_golds(parent, questions, settings, config_path(config).parent)
    for name in changes:
        _check_change(name, parent, stage, settings)
    order = Order(
        settings,
        parent["dataset"],
        parent["dataset_revision"],
        correct(questions, settings),
        parent=parent,
        rerun_stage=stage,
        changes=changes,
    )
    if order.rule:
        # So that a faulty rule leaves no failed run to be the next rerun's `latest`.
        order.rule.answers(read_rows(database, parent["run_id"], questions=_RULE_TRIAL))
    return order


def _check_parent(parent: Row, stage: Stage, finished: int) -> None:
    if finished < parent["questions"]:
        raise InputError(
            f"Run {parent['run_id']} has finished {finished} of {parent['questions']} questions. "
            "Resume it by running its command again, then rerun it."
        )
    if parent["tokens_dropped_at"] and stage != DECIDE:
        raise InputError(
            f"The tokens of run {parent['run_id']} were dropped, so only --stage decide can be "
            "rerun. For the other stages, use `ppcv run`."
        )


def _notice_other_golds(
    parent: Row, questions: pl.DataFrame, settings: Settings, folder: Path
) -> None:
    name = parent["dataset"]
    files = [Path(name), folder / Path(name).expanduser()]
    file = next(filter(Path.is_file, files[::-1] if parent["suite"] else files), None)
    if file is None or hashlib.sha256(file.read_bytes()).hexdigest() == parent["dataset_revision"]:
        return
    difference = ""
    with suppress(InputError):
        today = read_dataset(file, settings).questions.join(
            questions, "question_id", suffix="_then"
        )
        count = today["gold"].ne_missing(today["gold_then"]).sum()
        difference = f", with {count} other gold{'s' * (count != 1)}"
    log.warning(
        "%s has changed since run %s%s, and a rerun keeps its parent's questions and golds. To "
        "take the file as it is now, repeat `ppcv run` on it, which reuses every cached call. With "
        "no model, give the new golds as --corrections.",
        name,
        parent["run_id"],
        difference,
    )


def _config_changes(
    given: Row, inherited: Row, stage: Stage, *, skipping: Mapping[str, Any]
) -> Row:
    """Values from ppcv.toml for this stage and later ones. Earlier stages keep the parent's."""
    names = [name for name in _FROM_CONFIG if name in given and name not in skipping]
    configured = validate(Settings, {n: given[n] for n in names}).model_dump(mode="json")
    changes = {name: configured[name] for name in names if not _is_earlier(name, stage)}
    if "prompts" in changes:
        changes["prompts"] = inherited["prompts"] | {
            name: configured["prompts"][name]
            for name in dict(given["prompts"])
            if not _is_earlier(f"prompts.{name}", stage)
        }
    return changes


def _changes(before: Row, after: Row) -> dict[str, tuple[Any, Any]]:
    old = dict(_flatten(before))
    return {
        name: (old[name], new)
        for name, new in _flatten(after)
        if name not in _OWN_SETTINGS and new != old[name]
    }


def _flatten(settings: Row) -> Iterator[tuple[str, Any]]:
    yield from ((name, value) for name, value in settings.items() if name != "prompts")
    yield from ((f"prompts.{name}", value) for name, value in settings["prompts"].items())


def _is_earlier(name: str, stage: Stage) -> bool:
    order = list(STAGES.values())
    return name in _OWNER and order.index(_OWNER[name]) < order.index(stage)


def _check_change(name: str, parent: Row, stage: Stage, settings: Settings) -> None:
    if name in _DATASET_SETTINGS:
        raise InputError(f"A rerun keeps its parent's questions. To change {name}, use `ppcv run`.")
    if name == "preset":
        raise InputError("A rerun keeps its parent's defaults. For another preset, use `ppcv run`.")
    if name in _MODEL_SETTINGS and (name != "model" or settings.model != parent["model"]):
        raise other_model_error(parent)
    if _is_earlier(name, stage):
        raise InputError(
            f"{name} belongs to the stage {_OWNER[name].name}, which comes before {stage.name}. "
            f"Rerun with --stage {_OWNER[name].name}."
        )


def other_model_error(parent: Row) -> InputError:
    return InputError(
        f"Run {parent['run_id']} used another model ({parent['model']}, id {parent['model_id']}), "
        "and a rerun cannot mix models. Use that model, or start anew with `ppcv run`."
    )
