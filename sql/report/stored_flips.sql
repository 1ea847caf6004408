-- One row per question, method and score that moved in a night, for the runs of $run_ids.
select * exclude (suite, night) from store.flips where suite = $suite and night = $night and run_id in $run_ids
