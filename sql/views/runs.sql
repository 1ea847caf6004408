-- One row per run.
--   parent_run_id: The run that this one reran.
--   rerun_stage: The stage that was rerun.
--   status: running, complete, partial (some questions failed or were not reached), interrupted or failed.
--   message: Why the run is not complete.
--   tag: The run's name; a night's is ENTRY@DATE.
--   suite: The suite that a night belongs to.
--   suite_entry: The suite entry that a night belongs to.
--   model: The model's name.
--   model_id: Equal for runs of the same weights on the same kind of engine.
--   engine: embedded, tgi, vllm or sglang.
--   model_revision: The revision that the Hub or the server reported.
--   dataset: The file or benchmark.
--   dataset_revision: The Hub commit, or a hash of the file.
--   questions: How many questions the run was given.
--   settings: Every setting, as JSON.
--   release: The ppcv release that ran it.
--   rule_version: The version of the decision rule.
--   grader_version: The version of answer extraction and comparison.
--   started_at: When it first started.
--   finished_at: When it last ended.
--   tokens_dropped_at: When retention dropped its token rows.
select
    runs.run_id,
    runs.parent_run_id,
    runs.rerun_stage,
    runs.status,
    runs.message,
    runs.tag,
    runs.suite,
    runs.suite_entry,
    runs.model,
    runs.model_id,
    models.engine,
    models.revision as model_revision,
    runs.dataset,
    runs.dataset_revision,
    runs.question_count as questions,
    runs.settings,
    runs.release,
    runs.rule_version,
    runs.grader_version,
    runs.started_at,
    runs.finished_at,
    runs.tokens_dropped_at
from store.runs
left join store.models using (model_id)
