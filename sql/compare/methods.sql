-- One row per method: the paired difference, its test, and the gate's rule.
-- The four more_ columns add up to broken - fixed.
with counts as (
    select
        method,
        count(*) as questions,
        count(*) filter (was_correct) as base_correct,
        count(*) filter (is_correct) as new_correct,
        count(*) filter (is_correct and not was_correct) as fixed,
        count(*) filter (was_correct and not is_correct) as broken,
        count(*) filter (new_verdict = 'wrong') - count(*) filter (base_verdict = 'wrong')
            as more_wrong,
        count(*) filter (new_verdict = 'unparsed') - count(*) filter (base_verdict = 'unparsed')
            as more_unparsed,
        count(*) filter (new_verdict = 'truncated') - count(*) filter (base_verdict = 'truncated')
            as more_truncated,
        count(*) filter (new_verdict = 'error') - count(*) filter (base_verdict = 'error')
            as more_errors
    from scored
    group by method
),

-- With as many fixed as there were, the fewest broken that would be significant. At the least
-- alpha allowed, that lies within this range.
trials as (
    select
        method,
        fixed,
        unnest(range(fixed + 1, least(base_correct, fixed + 40 + 8 * sqrt(fixed))::bigint + 1))
            as broken
    from counts
),

thresholds as (
    select method, min(broken) as broken_to_fail
    from trials
    where stats.mcnemar_p(fixed, broken) < getvariable('alpha')
    group by method
),

-- A baseline that was run alone is what the run is about.
asked as (select settings ->> 'method' as asked_method from runs where run_id = getvariable('new'))

select
    method,
    questions,
    base_correct / questions as base_accuracy,
    new_correct / questions as new_accuracy,
    (fixed - broken) / questions as difference,
    stats.paired_bound(fixed, broken, questions, -1) as ci_low,
    stats.paired_bound(fixed, broken, questions, 1) as ci_high,
    stats.mcnemar_p(fixed, broken) as p_value,
    fixed,
    broken,
    more_wrong,
    more_unparsed,
    more_truncated,
    more_errors,
    method in ('cot', 'ppcv', asked_method) as is_gated,
    broken > fixed and p_value < getvariable('alpha') as is_significant_drop,
    broken_to_fail,
    (broken_to_fail - fixed) / questions as smallest_visible_drop
from counts
cross join asked
left join thresholds using (method)
order by not is_gated, method
