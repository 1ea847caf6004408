-- One row per method of the run, plain decoding and PPCV first.
with finished as (
    select count(*) as finished from questions where run_id = $run_id
),

plain as (
    select generated_tokens as plain_tokens
    from method_accuracy
    where run_id = $run_id and method = 'cot'
)

select
    method_accuracy.*,
    generated_tokens / finished as tokens_per_question,
    generated_tokens / nullif(plain_tokens, 0) as times_plain,
    p_value < 0.05 as is_significant
from method_accuracy, finished, plain
where run_id = $run_id
order by list_position(['cot', 'ppcv'], method) nulls last, method
