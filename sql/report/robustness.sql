-- The run's robustness: one row, or none if it answered no paraphrase from the start.
select * from robustness where run_id = $run_id
