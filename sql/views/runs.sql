-- One row per run.
--   parent_run_id: The run that this one reran.
--   rerun_stage: The stage that was rerun.
--   status: running, complete, partial (some questions failed or were not reached), sampled (stopped by --until-settled), interrupted or failed.
--   message: Why the run is not complete.
--   tag: The run's name; a night's is ENTRY@DATE.
--   suite: The suite, if the run is part of a night.
--   suite_entry: The suite entry, if the run is part of a night.
--   model: The model's name.
--   model_id: Equal for runs of the same weights on the same kind of engine.
--   engine: embedded, tgi, vllm, sglang, llama.cpp or chat.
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
--   served_name: The name under which the server offered the model.
--   dtype: The number format, where the engine tells it.
--   quantization: The quantisation, where the server tells it; on llama.cpp, as in 8.5-bit weights.
--   server_version: The version of the server, or of transformers.
--   server_fingerprint: The server's own digest of its configuration.
--   canary_distance: How far the logprobs on fixed test prompts moved from those stored for this model name. Null for its first run.
--   canary_tolerance: Up to this distance, it counted as the same model.
--   rule: The text of the user's own decision rule.
--   is_mixed: The model changed during the run, so its scores belong to no one model.
--   run_number: Higher for a later run, whatever the clock said. The highest is `latest`.
--   model_version: Your label for the weights, from --model-version.
--   meta: Your labels from --meta, as JSON. Read one with meta ->> 'commit'.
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
    runs.tokens_dropped_at,
    runs.served ->> 'served_name' as served_name,
    runs.served ->> 'dtype' as dtype,
    runs.served ->> 'quantization' as quantization,
    runs.served ->> 'server_version' as server_version,
    runs.served ->> 'fingerprint' as server_fingerprint,
    runs.canary_distance,
    runs.canary_tolerance,
    runs.rule,
    coalesce(runs.is_mixed, false) as is_mixed,
    runs.run_number,
    runs.settings ->> 'model_version' as model_version,
    coalesce(runs.meta, '{}') as meta
from store.runs
left join store.models using (model_id)
