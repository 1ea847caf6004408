-- One row per run of $run_ids and base run for which breaking tokens were sought.
select distinct run_id, base_run_id from store.explanations where run_id in $run_ids
