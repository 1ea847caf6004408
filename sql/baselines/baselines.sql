-- One row per entry's baseline, and plain or main method of that run.
select baselines.suite_entry, run_id, tag, model, set_at, method, accuracy
from shared.baselines
inner join runs using (run_id)
inner join methods using (run_id)
left join method_accuracy using (run_id, method)
where is_plain or is_main
order by baselines.suite_entry, not is_plain
