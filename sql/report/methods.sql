-- One row per run and method, plain decoding and the main one first. What a method costs is
-- always the tokens that it would send and generate alone; null where they were not counted.
-- A method that was switched off is left out.
with finished as (
    select run_id, count(*) as finished from store.questions where run_id in $run_ids group by run_id
),

costed as (
    select *, nullif(prompt_tokens + generated_tokens, 0) as tokens
    from methods
    left join method_accuracy using (run_id, method)
    anti join shared.switched_off using (run_id, method)
    where run_id in $run_ids
)

select
    costed.*,
    case when is_plain then 'Plain decoding' else method end as title,
    -- Not so with repeated questions, or with partial credit.
    abs(accuracy - correct / questions) < 1e-9 is true as is_count,
    row_number() over (partition by run_id order by not is_plain, not is_main, method) - 1 as place,
    prompt_tokens / finished as sent_per_question,
    generated_tokens / finished as generated_per_question,
    tokens / finished as tokens_per_question,
    tokens / any_value(tokens) filter (is_plain) over (partition by run_id) as times_plain
from costed
left join finished using (run_id)
order by run_id, place
