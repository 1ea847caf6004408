-- One row per run, question and position that was branched at.
select *
from forks
where run_id in $run_ids and question_id in (select unnest($question_ids))
order by run_id, question_id, rank
