-- One row per model, reference, subject and metric: the paired difference, its test and its interval.
-- A subject is all sets, one set, or a slice of the main score, in one set or across them.
with compared as (select * from changes where change is not null),

sliced as (
    select *
    from compared
    inner join members using (entry, question_key)
    where is_main and name is null
),

across_sets as (
    select model, column_name, value
    from sliced
    where not is_gold
    group by model, column_name, value
    having count(distinct entry) > 1
),

subjects as (
    select
        * exclude (entry, own_margin),
        case when is_alone then entry end as entry,
        case when is_alone then own_margin end as own_margin,
        'all' as scope
    from compared
    where is_sound or is_alone
    union all by name
    select *, 'set' as scope from compared where not is_alone
    union all by name
    select *, 'slice' as scope from sliced
    union all by name
    select * replace (null as entry, null as own_margin), 'slice' as scope
    from sliced
    semi join across_sets using (model, column_name, value)
    where is_sound and not is_gold
),

-- Each row gets the size and the total of its cluster: its passage, or else the question itself.
clustered as (
    select *, count(*) over own as cluster_size, sum(change) over own as cluster_total
    from subjects
    window own as (
        partition by model, reference, scope, entry, column_name, value, is_gold, metric, cluster
    )
),

sums as (
    select
        model,
        reference,
        scope,
        entry,
        column_name,
        value,
        metric,
        any_value(name) as name,
        min(method) as method,
        min(base_method) as base_method,
        bool_and(is_score) as is_score,
        bool_and(is_main) as is_main,
        bool_or(is_gated) and is_gold is not true as is_gated,
        bool_and(is_sound) as is_sound,
        bool_and(is_alone) as is_alone,
        any_value(own_margin) as own_margin,
        count(*) as questions,
        sum(base_value) as base_total,
        count(*) filter (if(is_score or metric = 'reworded_gain', change < 0, change > 0))
            as broken,
        count(*) filter (if(is_score or metric = 'reworded_gain', change > 0, change < 0)) as fixed,
        round(sum(change), 6) as total,
        sum(abs(change)) as size,
        sum(change ** 2) as squares,
        -- The largest change that one question can make.
        if(bool_and(is_score), 1, max(abs(change))) as span,
        round(sum(best_change), 6) as best_total,
        sum(abs(best_change)) as best_size,
        sum(best_change ** 2) as best_squares,
        round(sum(1 / cluster_size)) as clusters,
        -- Sums over clusters of total ** 2, size * total, size ** 2 and size ** 4.
        sum(change * cluster_total) as total_squares,
        sum(cluster_total) as products,
        sum(cluster_size) as size_squares,
        sum(cluster_size ** 3) as size_fourths,
        sum(columns('^more_'))::bigint
    from clustered
    group by model, reference, scope, entry, column_name, value, is_gold, metric
),

-- The variance of the total, if questions were independent, and what clusters add to it. Only that
-- excess rests on the number of clusters, which Satterthwaite's degrees of freedom allow for.
variances as (
    select
        *,
        total / questions as difference,
        if(span > 0, span, 1) as unit,
        greatest(0, squares - total * difference) * questions / greatest(1, questions - 1)
            as within,
        greatest(0, round(case
            when clusters = questions then within
            when clusters < 3 then total_squares
            else (total_squares - 2 * difference * products + difference ** 2 * size_squares)
                * clusters / (clusters - 1)
        end - within, 9)) as excess,
        case when excess > 0 then least(
            1e6, greatest(1, size_squares ** 2 / size_fourths - 1) * (1 + within / excess) ** 2
        ) end as freedom,
        squares + coalesce(
            (within + excess) * (stats.t95(round(freedom)) / stats.z95()) ** 2 - within, 0
        ) as spread,
        (
            select coalesce(sum(gap), 0) from gaps
            where gaps.reference = sums.reference and gaps.entry = coalesce(sums.entry, gaps.entry)
        ) as gap
    from sums
),

tested as (
    select
        *,
        greatest(
            stats.paired_p(total, size, squares),
            case when excess > 0 then stats.student_p(total / sqrt(within + excess), freedom) end
        ) as p_value,
        -- Had every failed or missing answer favoured the new run.
        case
            when best_total + gap >= 0 then 1
            when best_total + gap > total
                then stats.paired_p(best_total + gap, best_size + gap, best_squares + gap)
        end as best_p_value,
        -- Had every question that moved got worse.
        case when squares > 0 then least(1, 2 * 0.5 ** round(size ** 2 / squares)) else 1 end
            as least_p_value
    from variances
)

select
    *,
    base_total / questions as base_mean,
    (base_total + total) / questions as new_mean,
    span * stats.change_bound(total / unit, spread / unit ** 2, questions, p_value, -1) as ci_low,
    span * stats.change_bound(total / unit, spread / unit ** 2, questions, p_value, 1) as ci_high
from tested
