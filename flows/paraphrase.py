"""The stage paraphrase alone. It shares the runs' cache, and is not itself a run."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.utilities.annotations import quote

from ppcv.core.model.settings import settings_for
from ppcv.core.model.stages import PARAPHRASE
from ppcv.core.runtime.job import open_job
from ppcv.core.runtime.models import Models
from ppcv.core.runtime.specs import read_dataset, run_spec
from ppcv.core.store.vettings import vetting_rows
from ppcv.flows.runtime.parameters import hiding_secrets
from ppcv.flows.runtime.pipeline import run_stages
from ppcv.tasks import paraphrase


@hiding_secrets
@flow(name="ppcv-paraphrase", flow_run_name="{dataset}")
def paraphrase_flow(
    dataset: str, settings: dict[str, Any] | None = None, config: str | Path | None = None
) -> Any:
    """Write a set's paraphrases as a run would. Returns the set and its traces, in a `quote`."""
    given = settings_for(dataset, config, settings or {})
    # Only the model that writes them is opened.
    alone = dict(given.paraphraser or {}) | dict.fromkeys(("paraphraser", "run_budget", "ray"))
    read, traces = read_dataset(dataset, given), []
    spec = replace(run_spec(read, given.model_copy(update=alone)), only_stage=PARAPHRASE)
    with closing(Models()) as models, open_job({PARAPHRASE.name: spec}, models) as job:
        for shard in run_stages([paraphrase.task], job):
            job.writer.add_results({"vettings": vetting_rows(shard.traces, given.judge)})
            traces += shard.traces
    # Prefect would walk through all that is not quoted.
    return quote((read, traces))
