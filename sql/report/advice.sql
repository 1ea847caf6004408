-- At most one row per run: the method and budget that did best on half of its questions, against
-- plain decoding on the other half. With one to choose from, nothing is picked and all are scored.
-- A repeated question counts once. A run whose plain decoding was switched off has no row.
with scores as materialized (
    select
        run_id,
        method,
        setting,
        answers.budget,
        is_plain,
        rule,
        question_key,
        avg(is_correct::double) as score,
        sum(prompt_tokens + generated_tokens) as tokens,
        dense_rank() over (partition by run_id order by md5(question_key)) % 2 = 0 as is_picking
    from budget_answers as answers
    inner join methods using (run_id, method)
    inner join store.questions using (run_id, question_id)
    anti join shared.switched_off using (run_id, method)
    where run_id in $run_ids and is_correct is not null
    group by run_id, method, setting, answers.budget, is_plain, rule, question_key
),

plain_costs as (
    select run_id, nullif(sum(tokens), 0) as plain_tokens from scores where is_plain group by run_id
),

pick as (
    select
        run_id,
        method,
        setting,
        budget,
        rule,
        count(*) over (partition by run_id) > 1 as is_picked,
        case when count(tokens) = count(*) then sum(tokens) / any_value(plain_tokens) end
            as times_plain
    from scores
    inner join plain_costs using (run_id)
    -- all-wordings is a way to measure a model, and picks no other answer.
    where not is_plain and rule != 'path'
    group by run_id, method, setting, budget, rule
    qualify row_number() over (
        partition by run_id
        order by sum(score) filter (is_picking) desc, sum(tokens) filter (is_picking), method, budget
    ) = 1
),

scored as (
    select
        pick.*,
        count(*) as questions,
        round(sum(own.score - plain.score), 9) as total,
        sum(abs(own.score - plain.score)) as size,
        sum((own.score - plain.score) ** 2) as squares
    from pick
    inner join scores as own
        on (own.run_id, own.method) = (pick.run_id, pick.method)
        and own.budget is not distinct from pick.budget
    inner join scores as plain
        on plain.is_plain and (plain.run_id, plain.question_key) = (own.run_id, own.question_key)
    where not (pick.is_picked and own.is_picking)
    group by all
)

select
    *,
    total / questions as gain,
    stats.paired_p(total, size, squares) as p_value,
    stats.change_bound(total, squares, questions, p_value, -1) as gain_ci_low,
    stats.change_bound(total, squares, questions, p_value, 1) as gain_ci_high,
    total > 0 and p_value < 0.05 as does_pay
from scored
