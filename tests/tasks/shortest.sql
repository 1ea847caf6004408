-- One row per run, question and method: the shortest response that has an answer.
select run_id, question_id, method, branch, variant
from store.responses
where answer is not null
qualify row_number() over (
    partition by run_id, question_id, method order by generated_tokens, variant
) = 1
