-- One row per pair of methods: the paired difference, its test, and what the gate finds in it.
-- With no repeats, the more_ columns add up to broken - fixed.
with sums as (
    select
        base_method,
        method,
        is_main,
        is_gated,
        level,
        count(base_score) as base_questions,
        count(change) as questions,
        sum(base_score) filter (change is not null) as base_correct,
        count(*) filter (change > 0) as fixed,
        count(*) filter (change < 0) as broken,
        round(sum(change), 6) as total,
        sum(abs(change)) as size,
        sum(change ** 2) as squares,
        round(sum(best_change), 6) + any_value(unreached_in_both) as best_total,
        sum(abs(best_change)) + any_value(unreached_in_both) as best_size,
        sum(best_change ** 2) + any_value(unreached_in_both) as best_squares,
        sum(more_wrong) filter (change is not null)::bigint as more_wrong,
        sum(more_unparsed) filter (change is not null)::bigint as more_unparsed,
        sum(more_truncated) filter (change is not null)::bigint as more_truncated,
        sum(more_refused) filter (change is not null)::bigint as more_refused,
        sum(more_errors) filter (change is not null)::bigint as more_errors
    from scored
    group by base_method, method, is_main, is_gated, level
    having questions > 0
),

-- With as many fixed as there were, the fewest broken that would be significant. Down to a
-- level of 1e-12, that lies within this range.
trials as (
    select
        base_method,
        method,
        level,
        fixed,
        unnest(range(fixed + 1, least(base_correct, fixed + 60 + 10 * sqrt(fixed))::bigint + 1))
            as broken
    from sums
),

thresholds as (
    select base_method, method, min(broken) as broken_to_fail
    from trials
    where stats.mcnemar_p(fixed, broken) < level
    group by base_method, method
)

select
    method,
    base_method,
    questions,
    base_questions,
    base_correct / questions as base_accuracy,
    (base_correct + total) / questions as new_accuracy,
    total / questions as difference,
    stats.mean_bound(total, squares, questions, -1) as ci_low,
    stats.mean_bound(total, squares, questions, 1) as ci_high,
    stats.paired_p(total, size, squares) as p_value,
    level,
    fixed,
    broken,
    more_wrong,
    more_unparsed,
    more_truncated,
    more_refused,
    more_errors,
    is_main,
    is_gated,
    -- Whatever the missing answers were.
    best_total < 0 and stats.paired_p(best_total, best_size, best_squares) < level
        as is_significant_drop,
    broken_to_fail,
    (broken_to_fail - fixed) / questions as smallest_visible_drop,
    case
        when is_significant_drop then 'significant drop'
        when questions < getvariable('nearly_all') * base_questions then 'questions left out'
        when base_correct > 0 and broken = 0 then 'none broke'
        -- Otherwise the loss of every right answer would be within the margin.
        when base_accuracy <= getvariable('margin') then 'nothing to lose'
        when ci_low >= -getvariable('margin') then 'within margin'
        else 'too few questions'
    end as finding
from sums
left join thresholds using (base_method, method)
order by not is_gated, method, base_method
