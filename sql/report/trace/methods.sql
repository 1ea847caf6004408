-- One row per question and method.
select question_id, method, answer, verdict, nullif(prompt_tokens + generated_tokens, 0) as tokens
from method_answers
where run_id = $run_id and question_id in (select unnest($question_ids))
order by question_id, method
