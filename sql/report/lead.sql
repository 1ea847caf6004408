-- At most one row per run: its most accurate method against the rival that it beats least surely.
-- So a significant lead is one over every other method. A repeated question counts once.
with accuracies as (
    select run_id, method, accuracy, prompt_tokens, generated_tokens
    from method_accuracy
    anti join shared.switched_off using (run_id, method)
    where run_id in $run_ids and questions > 0
),

best as (
    select distinct on (run_id) *
    from accuracies
    order by run_id, accuracy desc, prompt_tokens + generated_tokens, method
),

scores as (
    select * from shared.scores where run_id in $run_ids
),

contests as (
    select
        run_id,
        rival.method as rival,
        count(*) as pairs,
        round(sum(own.score - rival.score), 9) as total,
        sum(abs(own.score - rival.score)) as size,
        sum((own.score - rival.score) ** 2) as squares
    from scores as own
    semi join best using (run_id, method)
    inner join scores as rival using (run_id, question_key)
    where rival.method != own.method
    group by run_id, rival.method
)

select distinct on (best.run_id)
    best.run_id,
    best.method,
    rival,
    total / pairs as gain,
    stats.paired_p(total, size, squares) as p_value,
    stats.change_bound(total, squares, pairs, p_value, -1) as gain_ci_low,
    stats.change_bound(total, squares, pairs, p_value, 1) as gain_ci_high,
    total > 0 and p_value < 0.05 as is_significant
from best
inner join contests using (run_id)
inner join accuracies as rivals on (rivals.run_id, rivals.method) = (best.run_id, contests.rival)
order by best.run_id, stats.paired_p(total, size, squares) desc, rivals.accuracy desc, rival
