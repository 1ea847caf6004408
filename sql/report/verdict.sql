-- The verdict on the run, if it is a night's.
select * from verdicts where run_id = $run_id order by decided_at desc limit 1
