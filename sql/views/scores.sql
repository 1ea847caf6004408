-- One row per run, scored question, method and score. An error or a missing answer scores 0.
--   name: The score's name: correct, fields (for json questions), valid (for tool questions), rubric, or a name from your scorer or an imported log.
--   value: The score, from 0 to 1.
--   is_main: True for the main score, which is the first one. Accuracy is its mean, and is_correct is based on it.
-- The steps are not materialized, so that a query for one run reads only that run's rows.
with scored as not materialized (
    select run_id, question_id, method, scores, coalesce(score, is_correct::double) as main_value
    from store.verdicts
    where is_correct is not null
),

named as not materialized (
    select
        run_id,
        question_id,
        method,
        unnest(scores).name as name,
        unnest(scores).value as value,
        generate_subscripts(scores, 1) = 1 as is_main
    from scored
),

main_names as (select run_id, min(name) as name from named where is_main group by run_id),

other_names as (select distinct run_id, name from named where not is_main),

-- Errors, missing answers, and all the rows of releases that kept one score.
unnamed as not materialized (select * from scored where scores is null)

select run_id, question_id, method, name, value, is_main from named
union all
select run_id, question_id, method, coalesce(name, 'correct'), main_value, true
from unnamed
left join main_names using (run_id)
union all
select run_id, question_id, method, name, 0, false
from unnamed
inner join other_names using (run_id)
anti join main_names using (run_id, name)
