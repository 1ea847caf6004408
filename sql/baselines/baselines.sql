-- One row per entry's accepted run, and plain or main method of that run.
select accepted.suite_entry, run_id, tag, model, set_at, method, accuracy
from shared.reference_runs as accepted
inner join runs using (run_id)
inner join methods using (run_id)
left join method_accuracy using (run_id, method)
where role = 'baseline' and (is_plain or is_main)
order by accepted.suite_entry, position, not is_plain
