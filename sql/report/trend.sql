-- One row per night of $nights and entry of the suite, and one for each model over all its entries.
-- The score is the main method's accuracy or, without golds, its mean confidence. Only a run that is
-- complete or a sample has one; that of a pruned run is the one that its verdict kept.
with entries as (
    -- An outage, or a night before release 0.4, has no verdict for its model, and no target.
    select * replace (coalesce(target, max(target) over (partition by entry), entry) as target)
    from verdicts
    where suite = $suite and night in $nights
),

finished as (
    select run_id
    from store.runs
    where status in ('complete', 'sampled') and run_id in (select run_id from entries)
),

accuracies as (
    select
        run_id,
        list({'method': method, 'accuracy': accuracy} order by not is_plain, not is_main, method)
            as scores,
        any_value(accuracy) filter (is_main) as accuracy,
        any_value(distinct_questions) filter (is_main) as questions
    from method_accuracy
    inner join methods using (run_id, method)
    anti join shared.switched_off using (run_id, method)
    where run_id in (from finished) and accuracy is not null
    group by run_id
),

confidences as (
    select run_id, avg(confidence) as confidence
    from final_answers
    where run_id in (from finished) and run_id not in (select run_id from accuracies)
    group by run_id
),

-- Of several replicas, the one that changed most.
drifts as (
    select distinct on (run_id)
        run_id, cause, divergence, divergence_low, divergence_high, flipped_share
    from drift_checks
    where run_id in (select run_id from entries)
    order by run_id, checked_at desc, is_changed desc, divergence desc
),

sets as (
    select
        false as is_model,
        entries.* exclude (questions),
        drifts.* exclude (run_id),
        case when runs.run_id is null then new_accuracy else accuracies.accuracy end as accuracy,
        case when runs.run_id is null then entries.questions else accuracies.questions end
            as questions,
        runs.run_id is not null and runs.run_id not in (from finished)
        or entries.run_id is null as is_unfinished,
        confidence,
        accuracies.scores,
        runs.model_id,
        runs.model_version,
        runs.dataset_revision
    from entries
    left join runs using (run_id)
    left join accuracies using (run_id)
    left join confidences using (run_id)
    left join drifts using (run_id)
),

pooled as (
    select
        night,
        target as entry,
        sum(questions) filter (accuracy is not null)::bigint as questions,
        case when not bool_or(is_unfinished) then sum(accuracy * questions)
            / sum(questions) filter (accuracy is not null) end as accuracy,
        any_value(model_version) as model_version,
        arg_min(status, severity) as worst_status,
        arg_min(headline, severity) as worst_headline
    from sets
    group by night, target
),

subjects as (
    select * from sets
    union all by name
    select
        true as is_model,
        pooled.*,
        coalesce(status, worst_status) as status,
        coalesce(headline, worst_headline) as headline,
        gate,
        drift,
        base_accuracy,
        meta,
        is_sample
    from pooled
    left join (from store.model_verdicts where suite = $suite) using (night, entry)
    left join (
        select night, model as entry, base_mean as base_accuracy
        from checks
        where suite = $suite and scope = 'all' and metric = 'accuracy'
    ) using (night, entry)
)

select
    is_model, entry, night, status, headline, run_id, tag, drift, cause, divergence, divergence_low,
    divergence_high, flipped_share, meta, model_version, is_sample, questions, accuracy,
    row_number() over by_time - 1 as place,
    case when gate != 'incomplete' then base_accuracy end as base_accuracy,
    coalesce(accuracy, confidence) as score,
    stats.wilson_bound(accuracy * questions, questions, -1) as ci_low,
    stats.wilson_bound(accuracy * questions, questions, 1) as ci_high,
    coalesce(scores, []) as scores,
    model_id != lag(model_id ignore nulls) over by_time as has_new_model,
    dataset_revision != lag(dataset_revision ignore nulls) over by_time as has_new_dataset
from subjects
window by_time as (partition by is_model, entry order by list_position($nights, night))
order by is_model, entry, place
