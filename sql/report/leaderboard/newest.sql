-- The newest complete run of each model on each dataset. A name does not tell models apart, so the
-- server and the weights count too; a suite entry is one model, whatever it serves tonight.
select first(run_id order by run_number desc, started_at desc) as run_id
from runs
where status = 'complete'
group by
    suite_entry,
    case when suite_entry is null then json_array(
        dataset,
        model,
        model_id,
        settings -> 'server',
        settings -> 'adapter',
        settings -> 'model_version'
    )::varchar end
