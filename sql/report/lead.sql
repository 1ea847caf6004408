-- At most one row: the run's most accurate method against the rival that it beats least surely.
-- So a significant lead is one over every other method.
with methods as (
    select * from method_accuracy where run_id = $run_id and questions > 0
),

best as (
    select * from methods order by correct desc, prompt_tokens + generated_tokens, method limit 1
),

contests as (
    select
        rival.method as rival,
        count(*) filter (rival.is_correct) as rival_correct,
        count(*) filter (own.is_correct and not rival.is_correct) as won,
        count(*) filter (rival.is_correct and not own.is_correct) as lost
    from method_answers as own
    inner join method_answers as rival using (run_id, question_id)
    where run_id = $run_id and own.method = (select method from best) and rival.method != own.method
    group by rival.method
)

select
    best.method,
    best.correct,
    best.questions,
    rival,
    rival_correct,
    (won - lost) / best.questions as gain,
    stats.paired_bound(won, lost, best.questions, -1) as gain_ci_low,
    stats.paired_bound(won, lost, best.questions, 1) as gain_ci_high,
    stats.mcnemar_p(won, lost) as p_value,
    stats.mcnemar_p(won, lost) < 0.05 as is_significant
from best, contests
order by p_value desc, rival_correct desc, rival
limit 1
