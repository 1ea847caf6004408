-- One row per entry whose baseline has too many scored questions that tonight does not compare: over
-- 5% of them all, or over half of one run or imported task. Those that a sampled night did not reach
-- are left out on purpose. So are those that a corrections file excludes, unless the base was right
-- and the answer has changed.
with scored as (
    select run_id, question_id, question_key, method, answer, is_correct
    from store.verdicts
    inner join asked using (run_id, question_id)
    where is_correct is not null
),

may_have_broken as (
    select pairs.question_key
    from question_pairs as pairs
    inner join scored as base on (base.run_id, base.question_id) = (base_run_id, base_question_id)
    inner join roles as base_role on (base_role.run_id, base_role.method) = (base.run_id, base.method)
    inner join answers as new on (new.run_id, new.question_id) = (pairs.run_id, pairs.question_id)
    inner join roles as new_role on (new_role.run_id, new_role.method) = (new.run_id, new.method)
    where
        reference = 'baseline' and base_role.is_main and new_role.is_main
        and base.is_correct and new.answer is distinct from base.answer
),

accounted as (
    select question_key from changes where is_score and is_main and change is not null
    union
    select question_key
    from asked
    semi join sets using (run_id)
    anti join may_have_broken using (question_key)
    where is_excluded
),

held as (
    select distinct
        entry,
        run_id,
        task,
        question_key,
        question_key not in (from accounted) as is_missing
    from bases
    inner join asked using (run_id)
    semi join scored using (run_id, question_key)
    where reference = 'baseline'
),

finished as (select run_id, count(*) as questions from asked group by run_id),

unsampled as (
    select coalesce(sum(question_count - coalesce(questions, 0)), 0)
    from store.runs
    semi join sets using (run_id)
    left join finished using (run_id)
    where status = 'sampled'
),

whole as (
    select
        count(distinct question_key) filter (is_missing) - (from unsampled)
        > (1 - getvariable('nearly_all')) * count(distinct question_key) + 1e-9 as is_short
    from held
),

parts as (
    select entry, task, count(*) as questions, count(*) filter (is_missing) as missing
    from held
    group by entry, run_id, task
)

select entry, sum(questions)::bigint as questions, sum(missing)::bigint as missing
from parts, whole
where
    is_short and missing > (1 - getvariable('nearly_all')) * parts.questions
    or 2 * missing > parts.questions and (from unsampled) = 0
group by entry
