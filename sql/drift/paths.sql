-- One row per distinct question that the runs $bases answered with token probabilities, in the order
-- of their keys: a shuffle that is the same each night. If $tonight lists runs, only the questions
-- that those share are kept, with tonight's id, run and attempt.
with paths as (
    select questions.*, calls.attempt_id, calls.prompt_tokens, calls.generated_tokens
    from store.questions
    inner join store.calls using (run_id, question_id)
    semi join (from store.tokens where probability is not null) using (attempt_id)
    where run_id in $bases and calls.stage = 'solve'
    qualify row_number() over (
        partition by question_key order by list_position($bases, run_id), ordinal
    ) = 1
),

tonight as (
    select run_id, question_id, question_key, calls.attempt_id
    from store.questions
    left join (from store.calls where stage = 'solve') as calls using (run_id, question_id)
    where list_contains($tonight::varchar[], run_id)
    qualify row_number() over (partition by question_key order by run_id, ordinal) = 1
)

select
    paths.* replace (
        coalesce(tonight.question_id, paths.question_id) as question_id,
        paths.attempt_id::varchar as attempt_id
    ),
    tonight.run_id as tonight_run_id,
    tonight.attempt_id::varchar as tonight_attempt_id,
    (select count(*) from paths) as base_questions
from paths
left join tonight using (question_key)
where len($tonight::varchar[]) = 0 or tonight.run_id is not null
order by question_key
