-- One row per question and position that was branched at.
select * exclude (run_id)
from forks
where run_id = $run_id and question_id in (select unnest($question_ids))
order by question_id, rank
