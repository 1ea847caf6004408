-- One row per night and method, for the 60 nights of the run's suite entry that are nearest to it.
with this_run as (
    select suite_entry, started_at as reported_at from runs where run_id = $run_id
),

nights as (
    select
        run_id,
        status,
        started_at,
        -- The tag has the date in the suite's own time zone, and .2 for a second night that day.
        coalesce(
            nullif(regexp_extract(tag, '@(\d{4}-\d\d-\d\d(\.\d+)?)$', 1), ''),
            strftime(started_at at time zone 'UTC', '%Y-%m-%d')
        ) as day,
        model_id != lag(model_id) over by_time as has_new_model,
        dataset_revision != lag(dataset_revision) over by_time as has_new_dataset,
        abs(epoch(started_at) - epoch(reported_at)) as distance
    from runs
    inner join this_run using (suite_entry)
    window by_time as (order by started_at)
    order by distance
    limit 60
),

consistencies as (
    select run_id, avg(confidence) as mean_confidence
    from final_answers
    where run_id in (select run_id from nights)
    group by run_id
)

select
    dense_rank() over (order by started_at, run_id) as night,
    nights.* exclude (distance, started_at),
    run_id = $run_id as is_this_run,
    mean_confidence,
    method,
    accuracy,
    ci_low,
    ci_high
from nights
left join consistencies using (run_id)
left join (select * from method_accuracy where method in ('cot', 'ppcv')) using (run_id)
order by night, method
