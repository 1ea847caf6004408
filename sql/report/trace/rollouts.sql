-- One row per run, question and cell of the grid that was rolled out.
select run_id, question_id, branch, variant, text, answer, agrees, finish_reason, is_retokenized
from branch_answers
where run_id in $run_ids and question_id in (select unnest($question_ids))
order by run_id, question_id, branch, variant
