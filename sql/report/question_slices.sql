-- One row per run, question and slice that it belongs to.
select * from shared.question_slices where run_id in $run_ids
