-- One row per run and level of confidence, with an interval around its accuracy. A weighted vote has
-- as many levels as questions, so more than 21 are gathered in tenths.
with curve as (
    select *, count(*) over (partition by run_id) > 21 as is_binned
    from confidence_curve
    where run_id in $run_ids and confidence is not null
),

counts as (
    select run_id, confidence, count(is_correct) as graded, count(*) filter (is_correct) as correct
    from final_answers
    where run_id in $run_ids
    group by run_id, confidence
),

levels as (
    select
        run_id,
        min(case when is_binned then floor(round(10 * confidence, 9)) / 10 else confidence end) as level,
        any_value(is_binned) as is_binned,
        sum(questions)::bigint as questions,
        sum(graded)::bigint as graded,
        sum(correct)::bigint as correct,
        max(coverage) as coverage,
        arg_min(selective_accuracy, confidence) as selective_accuracy
    from curve
    inner join counts using (run_id, confidence)
    group by run_id, case when is_binned then floor(round(10 * confidence, 9)) else confidence end
)

select
    level as confidence,
    * exclude (level),
    graded - correct as incorrect,
    correct / nullif(graded, 0) as accuracy,
    stats.wilson_bound(correct, graded, -1) as ci_low,
    stats.wilson_bound(correct, graded, 1) as ci_high
from levels
left join (select run_id, auroc from confidence_auroc where run_id in $run_ids) using (run_id)
order by run_id, level
