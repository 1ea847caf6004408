-- One row per level of confidence, with an interval around its accuracy.
with counts as (
    select
        coalesce(confidence, 0) as confidence,
        count(is_correct) as graded,
        count(*) filter (is_correct) as correct,
        count(*) filter (not is_correct) as incorrect
    from final_answers
    where run_id = $run_id
    group by coalesce(confidence, 0)
)

select
    confidence_curve.*,
    counts.* exclude (confidence),
    stats.wilson_bound(correct, graded, -1) as ci_low,
    stats.wilson_bound(correct, graded, 1) as ci_high,
    (select auroc from confidence_auroc where run_id = $run_id) as auroc
from confidence_curve
inner join counts using (confidence)
where run_id = $run_id
order by confidence
