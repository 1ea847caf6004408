-- One row per run that answered paraphrases from the start: its robustness to wording.
select * from robustness where run_id in $run_ids
