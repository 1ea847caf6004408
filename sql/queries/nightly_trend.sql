/* How has accuracy moved from one complete night to the next? */
select
    suite_entry,
    method,
    tag,
    accuracy,
    accuracy - lag(accuracy) over (partition by suite_entry, method order by run_number) as change
from runs
inner join method_accuracy using (run_id)
inner join methods using (run_id, method)
where suite_entry is not null and status = 'complete' and (is_plain or is_main)
order by suite_entry, method, run_number
