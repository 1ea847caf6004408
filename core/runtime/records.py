"""What is recorded of a run, and the fingerprint by which the same command resumes it."""

import json
from contextlib import suppress

from ppcv.core.method.methods import methods_of
from ppcv.core.model.errors import InputError
from ppcv.core.model.keys import content_key
from ppcv.core.model.settings import Settings, validate
from ppcv.core.model.stages import BASELINES, STAGES
from ppcv.core.runtime.orders import Order
from ppcv.core.store import Database
from ppcv.core.store.rules import RULE_VERSION
from ppcv.core.store.runs import RunRecord
from ppcv.core.store.schema import RELEASE
from ppcv.core.store.tables import Row

# These cannot change a result, so a run may be resumed with other values of them.
_TRANSPORT = {
    *("db", "server", "model", "api_key_env", "concurrency", "run_budget", "ray", "device"),
    *("request_timeout", "outage_timeout", "lock_timeout", "canary_tolerance"),
    *("requests_per_minute", "prompt_price", "generated_price"),
}
_UNFINISHED = """
select distinct settings, rule_version, grader_version from store.runs
where status != 'complete' and model_id = ? and question_count = ?
"""


def start_record(
    database: Database, order: Order, model: str, model_id: str, grader_version: str
) -> RunRecord:
    settings, questions = order.settings.model_dump(mode="json"), order.questions.write_ndjson()
    described = {
        "parent_run_id": order.parent["run_id"] if order.parent else None,
        "rerun_stage": order.rerun_stage.name if order.rerun_stage else None,
        "tag": order.settings.tag,
        "suite": order.suite,
        "suite_entry": order.suite_entry,
        "model": model,
        "model_id": model_id,
        "question_count": order.questions.height,
        "rule_version": RULE_VERSION,
        "grader_version": grader_version,
    } | ({"rule": order.rule.query} if order.rule else {})
    fingerprints = [content_key(described, _deciding(settings), questions)]
    # An earlier release hashed its own versions, and only the settings that it had.
    for stored, rule, grader in database.query(
        _UNFINISHED, [model_id, len(order.questions)]
    ).rows():
        with suppress(InputError):
            theirs = json.loads(stored)
            today = validate(Settings, theirs).model_dump(mode="json")
            has_same_extractor = grader.partition("+")[2] == grader_version.partition("+")[2]
            if has_same_extractor and _deciding(today) == _deciding(settings):
                versions = {"rule_version": rule, "grader_version": grader}
                fingerprints.append(content_key(described | versions, _deciding(theirs), questions))
    own_calls = [method.name for method in methods_of(order.settings) if method.generate]
    description = described | {
        "fingerprint": fingerprints[0],
        "dataset": order.dataset,
        "dataset_revision": order.dataset_revision,
        "settings": json.dumps(settings),
        "cost_stages": [name for name in STAGES if name != BASELINES.name] + own_calls,
        "release": RELEASE,
    }
    return RunRecord(database, description, fingerprints)


def _deciding(settings: Row) -> Row:
    return {name: value for name, value in settings.items() if name not in _TRANSPORT}
