-- One row per method and budget of the run, plain decoding and the main one first.
with finished as (
    select count(*) as finished from questions where run_id = $run_id
)

select
    frontier.*,
    case when is_plain then 'Plain decoding' else method end as title,
    prompt_tokens / finished as sent_per_question,
    generated_tokens / finished as generated_per_question,
    (prompt_tokens + generated_tokens) / finished as tokens_per_question,
    frontier.budget is not distinct from max(frontier.budget) over (partition by method) as is_dearest
from frontier
inner join methods using (run_id, method)
cross join finished
where run_id = $run_id
order by not is_plain, not is_main, method, frontier.budget
