-- One row per run, question and attempt at a paraphrase. Its step is the least --paraphrases at
-- which it is made.
select
    run_id,
    question_id,
    attempt,
    variant,
    source,
    1 + greatest(
        count(variant) over earlier,
        case when source = 'model' then attempt // (settings ->> 'paraphrase_attempts')::integer end
    ) as step
from store.paraphrases
left join store.runs using (run_id)
window earlier as (
    partition by run_id, question_id order by attempt
    rows between unbounded preceding and 1 preceding
)
