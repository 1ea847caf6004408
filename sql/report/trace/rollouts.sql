-- One row per question and cell of the grid that was rolled out.
select question_id, branch, variant, text, answer, agrees, finish_reason, is_retokenized
from branch_answers
where run_id = $run_id and question_id in (select unnest($question_ids))
order by question_id, branch, variant
