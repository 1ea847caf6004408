-- The newest complete run of each model on each dataset.
select arg_max(run_id, started_at) as run_id
from runs
where status = 'complete'
group by dataset, model, settings ->> 'adapter', settings ->> 'model_version'
