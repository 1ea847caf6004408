-- One row per run, method and named score: its mean. A repeated question counts once.
with distinct_questions as (
    select run_id, method, name, is_main, question_key, avg(value) as value
    from scores
    inner join store.questions using (run_id, question_id)
    anti join shared.switched_off using (run_id, method)
    where run_id in $run_ids
    group by run_id, method, name, is_main, question_key
)

select
    run_id,
    method,
    name,
    is_main,
    count(*) as questions,
    avg(value) as mean,
    stats.wilson_bound(sum(value), count(*), -1) as ci_low,
    stats.wilson_bound(sum(value), count(*), 1) as ci_high
from distinct_questions
group by run_id, method, name, is_main
order by run_id, method, not is_main, name
