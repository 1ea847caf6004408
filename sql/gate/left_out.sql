-- One row per entry whose baseline has too many scored questions that tonight does not compare: over
-- 5% of them all, or over half of one run or imported task. Those that a corrections file excludes
-- are left out on purpose, as are those that a sampled night did not reach.
with accounted as (
    select question_key from changes where is_score and is_main and change is not null
    union
    select question_key from asked semi join sets using (run_id) where is_excluded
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
    semi join means using (run_id, question_key)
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
