-- One row per run, method and budget, plain decoding and the main one first.
with finished as (
    select run_id, count(*) as finished from store.questions where run_id in $run_ids group by run_id
)

select
    frontier.*,
    case when is_plain then 'Plain decoding' else method end as title,
    prompt_tokens / finished as sent_per_question,
    generated_tokens / finished as generated_per_question,
    (prompt_tokens + generated_tokens) / finished as tokens_per_question,
    frontier.budget is not distinct from max(frontier.budget) over (partition by run_id, method)
        as is_largest
from frontier
inner join methods using (run_id, method)
inner join finished using (run_id)
where run_id in $run_ids and run_id not in (select run_id from shared.switched_off)
order by run_id, not is_plain, not is_main, method, frontier.budget
