-- One row per method of the run, plain decoding and the main one first. What a method costs is
-- always the tokens that it would send and generate alone; null where they were not counted.
with finished as (
    select count(*) as finished from questions where run_id = $run_id
),

costed as (
    select *, nullif(prompt_tokens + generated_tokens, 0) as tokens
    from methods
    left join method_accuracy using (run_id, method)
    where run_id = $run_id
)

select
    costed.*,
    case when is_plain then 'Plain decoding' else method end as title,
    -- Not so with repeated questions, or with the part scores of an imported log.
    abs(accuracy - correct / questions) < 1e-9 is true as is_count,
    row_number() over (order by not is_plain, not is_main, method) - 1 as place,
    prompt_tokens / finished as sent_per_question,
    generated_tokens / finished as generated_per_question,
    tokens / finished as tokens_per_question,
    tokens / any_value(tokens) filter (is_plain) over () as times_plain
from costed, finished
order by place
