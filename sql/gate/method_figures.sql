-- One row per pair of methods, for each set and for all of them, in the reference that decided.
-- With no repeats, the more_ columns add up to broken - fixed.
with decided as (
    select entry, reference from set_verdicts
    union all
    select null, arg_min(reference, (gate = 'pass' and reference != 'baseline', position))
    from ranked
    where entry is null and (reference != 'partial night' or gate != 'pass')
),

shown as (
    select ranked.*
    from ranked
    inner join decided
        on decided.entry is not distinct from ranked.entry and decided.reference = ranked.reference
    where is_score and name is null and scope != 'slice'
),

-- With as many fixed as there were, the fewest broken that would be significant. Down to a level of
-- 1e-12, that lies within this range.
trials as (
    select
        position,
        level,
        fixed,
        unnest(range(fixed + 1, least(base_total, fixed + 60 + 10 * sqrt(fixed))::bigint + 1))
            as broken
    from shown
),

thresholds as (
    select position, min(broken) as broken_to_fail
    from trials
    where stats.mcnemar_p(fixed, broken) < level
    group by position
),

held as (
    select entry, reference, method as base_method, count(distinct question_key) as base_questions
    from bases
    inner join means using (run_id)
    group by reference, method, rollup (entry)
)

select
    shown.entry,
    method,
    shown.base_method,
    questions,
    base_questions,
    base_mean as base_accuracy,
    new_mean as new_accuracy,
    difference,
    ci_low,
    ci_high,
    p_value,
    level,
    fixed,
    broken,
    columns('^more_'),
    is_main,
    is_gated,
    is_significant_drop,
    broken_to_fail,
    (broken_to_fail - fixed) / questions as smallest_visible_drop,
    finding
from shown
left join thresholds using (position)
left join held
    on (held.entry, held.reference, held.base_method)
        is not distinct from (shown.entry, shown.reference, shown.base_method)
order by not is_gated, method, shown.base_method
