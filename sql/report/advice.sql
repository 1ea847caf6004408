-- At most one row: the method and budget that did best on half of the run's questions, against
-- plain decoding on the other half. With one to choose from, nothing is picked and all are scored.
with answers as materialized (
    select
        *,
        prompt_tokens + generated_tokens as tokens,
        dense_rank() over (order by md5(question)) % 2 = 0 as is_picking
    from budget_answers
    inner join (select run_id, question_id, question from questions) using (run_id, question_id)
    where run_id = $run_id and is_correct is not null
),

options as (
    select
        method,
        setting,
        budget,
        count(*) over () > 1 as is_picked,
        count(*) filter (is_picking and is_correct) as correct,
        sum(tokens) filter (is_picking) as tokens
    from answers
    where method != 'cot'
    group by method, setting, budget
),

pick as (
    select * from options order by correct desc, tokens, method, budget limit 1
),

scored as (
    select
        pick.method,
        pick.setting,
        pick.budget,
        pick.is_picked,
        count(*) as questions,
        avg(own.is_correct::integer) as accuracy,
        count(*) filter (own.is_correct and not plain.is_correct) as fixed,
        count(*) filter (plain.is_correct and not own.is_correct) as broken,
        sum(own.tokens) / nullif(sum(plain.tokens), 0) as times_plain
    from pick
    inner join answers as own on own.method = pick.method and own.budget is not distinct from pick.budget
    inner join answers as plain on plain.method = 'cot' and plain.question_id = own.question_id
    where not (pick.is_picked and own.is_picking)
    group by pick.method, pick.setting, pick.budget, pick.is_picked
)

select
    *,
    (fixed - broken) / questions as gain,
    stats.paired_bound(fixed, broken, questions, -1) as gain_ci_low,
    stats.paired_bound(fixed, broken, questions, 1) as gain_ci_high,
    fixed > broken and stats.mcnemar_p(fixed, broken) < 0.05 as does_pay
from scored
