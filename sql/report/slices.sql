-- One row per run, method and slice: its accuracy. The weakest of a column come first.
select *
from slices
anti join shared.switched_off using (run_id, method)
where run_id in $run_ids
order by run_id, is_gold, column_name, accuracy, value
