-- At most one row: the night that judged the run.
select suite, night from verdicts where run_id = $run_id order by decided_at desc limit 1
