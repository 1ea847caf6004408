-- One row per method and budget of the run, plain decoding and PPCV first.
with finished as (
    select count(*) as finished from questions where run_id = $run_id
)

select
    frontier.*,
    prompt_tokens / finished as sent_per_question,
    generated_tokens / finished as generated_per_question,
    (prompt_tokens + generated_tokens) / finished as tokens_per_question
from frontier, finished
where run_id = $run_id
order by list_position(['cot', 'ppcv'], method) nulls last, method, budget
