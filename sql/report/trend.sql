-- One row per entry of a suite and night, for the 60 nights nearest to $night. The score is the main
-- method's accuracy or, without golds, its mean confidence. Only a complete run has one; that of a
-- pruned run is the one that its verdict kept.
with starts as (
    select night, row_number() over (order by min(decided_at)) as number
    from verdicts
    where suite = $suite
    group by night
),

nights as (
    select verdicts.*, number
    from verdicts
    inner join starts using (night)
    where suite = $suite
    qualify row_number() over (
        partition by entry
        order by abs(number - (select number from starts where night = $night)), number desc
    ) <= 60
),

complete as (
    select run_id from runs where status = 'complete' and run_id in (select run_id from nights)
),

scores as (
    select
        run_id,
        list({'method': method, 'accuracy': accuracy} order by not is_plain, not is_main, method)
            as scores,
        any_value(accuracy) filter (is_main) as accuracy,
        any_value(ci_low) filter (is_main) as ci_low,
        any_value(ci_high) filter (is_main) as ci_high
    from method_accuracy
    inner join methods using (run_id, method)
    where run_id in (from complete) and accuracy is not null
    group by run_id
),

confidences as (
    select run_id, avg(confidence) as confidence
    from final_answers
    where run_id in (from complete)
    group by run_id
)

select
    row_number() over by_time - 1 as place,
    nights.* exclude (ci_low, ci_high, number, decided_at),
    coalesce(scores.accuracy, case when runs.run_id is null then new_accuracy end) as accuracy,
    coalesce(scores.accuracy, case when runs.run_id is null then new_accuracy end, confidence) as score,
    scores.ci_low,
    scores.ci_high,
    coalesce(scores.scores, []) as scores,
    runs.model_id != lag(runs.model_id ignore nulls) over by_time as has_new_model,
    runs.dataset_revision != lag(runs.dataset_revision ignore nulls) over by_time as has_new_dataset
from nights
left join runs using (run_id)
left join scores using (run_id)
left join confidences using (run_id)
window by_time as (partition by entry order by number)
order by entry, place
