-- One row per question: the path's text.
select question_id, text, finish_reason
from responses
inner join methods using (run_id, method)
where run_id = $run_id and question_id in (select unnest($question_ids)) and is_plain and branch = 0
order by question_id, branch
