-- At most one row: the method and budget that did best on half of the run's questions, against
-- plain decoding on the other half. With one to choose from, nothing is picked and all are scored.
-- A repeated question counts once.
with scores as materialized (
    select
        method,
        setting,
        answers.budget,
        is_plain,
        rule,
        question_key,
        avg(is_correct::double) as score,
        sum(prompt_tokens + generated_tokens) as tokens,
        dense_rank() over (order by md5(question_key)) % 2 = 0 as is_picking
    from budget_answers as answers
    inner join methods using (run_id, method)
    inner join store.questions using (run_id, question_id)
    where run_id = $run_id and is_correct is not null
    group by method, setting, answers.budget, is_plain, rule, question_key
),

pick as (
    select
        method,
        setting,
        budget,
        rule,
        count(*) over () > 1 as is_picked,
        case when count(tokens) = count(*) then
            sum(tokens) / (select nullif(sum(tokens), 0) from scores where is_plain)
        end as times_plain
    from scores
    where not is_plain
    group by method, setting, budget, rule
    order by sum(score) filter (is_picking) desc, sum(tokens) filter (is_picking), method, budget
    limit 1
),

scored as (
    select
        pick.*,
        count(*) as questions,
        round(sum(own.score - plain.score), 9) as total,
        sum(abs(own.score - plain.score)) as size,
        sum((own.score - plain.score) ** 2) as squares
    from pick
    inner join scores as own on own.method = pick.method and own.budget is not distinct from pick.budget
    inner join scores as plain on plain.is_plain and plain.question_key = own.question_key
    where not (pick.is_picked and own.is_picking)
    group by all
)

select
    *,
    total / questions as gain,
    stats.mean_bound(total, squares, questions, -1) as gain_ci_low,
    stats.mean_bound(total, squares, questions, 1) as gain_ci_high,
    total > 0 and stats.paired_p(total, size, squares) < 0.05 as does_pay
from scored
