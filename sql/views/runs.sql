-- One row per run.
--   parent_run_id: For a run made by `ppcv rerun`, the original run.
--   rerun_stage: For a run made by `ppcv rerun`, the stage from which it was rerun.
--   status: running, complete, partial (some questions failed or were not reached), sampled (stopped by --until-settled), interrupted or failed.
--   message: Why the run is not complete.
--   tag: The run's name. A run that is part of a night is tagged ENTRY@DATE.
--   suite: The suite, if the run is part of a night.
--   suite_entry: The suite entry, if the run is part of a night.
--   model: The model's name.
--   model_id: ppcv's id for the model. Runs of the same weights on the same kind of engine share it.
--   engine: What ran the model: embedded (ppcv's own process), tgi, vllm, sglang, llama.cpp or chat (a chat endpoint).
--   model_revision: The revision that the Hub or the server reported.
--   dataset: The question set: a file or a benchmark.
--   dataset_revision: The question set's commit on the Hub, or a hash of its file.
--   questions: How many questions the run was given.
--   settings: Every setting, as JSON.
--   release: The version of ppcv that made the run.
--   rule_version: The version of ppcv's decision rule, which picks the final answer from a question's responses.
--   grader_version: The version of ppcv's code that extracts answers and compares them.
--   started_at: When the run first started.
--   finished_at: When the run last ended. A resumed run ends more than once.
--   tokens_dropped_at: When pruning deleted the run's per-token rows. Null if they are still stored.
--   served_name: The name under which the server offered the model.
--   dtype: The model's number format, such as bfloat16, if the engine reports it.
--   quantization: The model's quantisation, if the server reports it. For llama.cpp, a text such as '8.5-bit weights'.
--   server_version: The server's version or, for the embedded engine, the version of transformers.
--   server_fingerprint: The fingerprint that the server reports for its configuration.
--   canary_distance: How far the logprobs on a few fixed prompts (the canaries) are from those stored for this model name. Null for the first run of that name.
--   canary_tolerance: The largest canary_distance at which the model still counted as the same one.
--   rule: The SQL of your own rule for picking the final answer, if the run had one.
--   is_mixed: True if the model changed during the run, so the scores are not those of a single model.
--   run_number: The order of the runs: a later run has a higher number, even if the clock was wrong. `latest` means the run with the highest.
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
