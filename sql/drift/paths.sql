-- One row per question to check, in the order of their keys: a seeded shuffle, the same each night.
-- For a night, only the questions that it shares with the base, under its own ids.
with paths as (
    select questions.*, calls.attempt_id, calls.prompt_tokens
    from store.questions
    inner join store.calls using (run_id, question_id)
    semi join store.attempts using (attempt_id)
    where run_id in ($base, $night) and calls.stage = 'solve'
    qualify row_number() over (partition by run_id, question_key order by ordinal) = 1
)

select
    coalesce(night.question_id, base.question_id) as question_id,
    base.question,
    base.choices,
    base.labels,
    null::varchar[] as paraphrases,
    base.attempt_id::varchar as attempt_id,
    night.attempt_id::varchar as night_attempt_id,
    base.prompt_tokens,
    night.prompt_tokens as night_prompt_tokens
from (from paths where run_id = $base) as base
left join (from paths where run_id = $night) as night using (question_key)
where $night is null or night.run_id is not null
order by question_key
limit $limit
