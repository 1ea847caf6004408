/* How has accuracy moved from one complete night to the next? */
select
    suite_entry,
    method,
    tag,
    accuracy,
    accuracy - lag(accuracy) over (partition by suite_entry, method order by started_at) as change
from runs
inner join method_accuracy using (run_id)
where suite_entry is not null and status = 'complete' and method in ('cot', 'ppcv')
order by suite_entry, method, started_at
