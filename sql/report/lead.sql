-- At most one row: the run's most accurate method against the rival that it beats least surely.
-- So a significant lead is one over every other method. A repeated question counts once.
with accuracies as (
    select * from method_accuracy where run_id = $run_id and questions > 0
),

best as (
    select * from accuracies order by accuracy desc, prompt_tokens + generated_tokens, method limit 1
),

scores as (
    select * from shared.scores where run_id = $run_id
),

contests as (
    select
        rival.method as rival,
        count(*) as pairs,
        round(sum(own.score - rival.score), 9) as total,
        sum(abs(own.score - rival.score)) as size,
        sum((own.score - rival.score) ** 2) as squares
    from scores as own
    inner join scores as rival using (question_key)
    where own.method = (select method from best) and rival.method != own.method
    group by rival.method
)

select
    best.method,
    best.correct,
    best.questions,
    rival,
    rivals.correct as rival_correct,
    total / pairs as gain,
    stats.mean_bound(total, squares, pairs, -1) as gain_ci_low,
    stats.mean_bound(total, squares, pairs, 1) as gain_ci_high,
    stats.paired_p(total, size, squares) as p_value,
    total > 0 and stats.paired_p(total, size, squares) < 0.05 as is_significant
from best, contests
inner join accuracies as rivals on rivals.method = contests.rival
order by stats.paired_p(total, size, squares) desc, rival_correct desc, rival
limit 1
