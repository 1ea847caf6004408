-- The run $run_id and those of its reruns that were judged as $like_run_id was: by the same grader
-- model and rubric, with the same golds. The run itself comes first, and then the newest.
with candidates as (
    from store.runs
    where
        (
            run_id = $run_id
            or parent_run_id = $run_id and rerun_stage = 'grade' and status = 'complete'
        )
        and split_part(grader_version, '/', 2)
        = (select split_part(grader_version, '/', 2) from store.runs where run_id = $like_run_id)
),

-- Of a question's repeats, the first.
today as (
    select distinct on (question_key) question_key, kind, gold, is_excluded
    from store.questions
    where run_id = $like_run_id
    order by ordinal
),

unlike as (
    select run_id
    from store.questions as own
    semi join candidates using (run_id)
    inner join today using (question_key)
    where not today.is_excluded
    group by run_id, question_key
    having not bool_or(
        own.kind = today.kind and own.gold is not distinct from today.gold and not own.is_excluded
    )
)

select run_id from candidates anti join unlike using (run_id) order by run_id != $run_id, started_at desc
