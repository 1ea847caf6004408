-- One row per question to check, in the order of their keys: a seeded shuffle, the same each night.
-- For a night, only the questions that it shares with the base, under its own ids.
with paths as (
    select questions.*, calls.attempt_id, calls.prompt_tokens
    from store.questions
    inner join store.calls using (run_id, question_id)
    semi join store.attempts using (attempt_id)
    where run_id = $base and calls.stage = 'solve'
    qualify row_number() over (partition by question_key order by ordinal) = 1
),

night as (
    select question_key, arg_min(question_id, ordinal) as question_id
    from store.questions
    where run_id = $night
    group by question_key
)

select
    paths.* replace (
        coalesce(night.question_id, paths.question_id) as question_id,
        paths.attempt_id::varchar as attempt_id
    ),
    (select count(*) from paths) as base_questions
from paths
left join night using (question_key)
where $night is null or night.question_id is not null
order by question_key
limit $limit
