-- One row per pair of methods and distinct question of either run. Methods pair by name, and the
-- two main methods whatever their names, since that is what each run was made for.
with listed as (select distinct run_id, method, is_plain, is_main, is_average from scores),

matched as (
    select
        base.method as base_method,
        new.method,
        base.is_main and new.is_main as is_main,
        base.is_plain and new.is_plain as is_plain,
        (base.is_main and new.is_main)
        or (base.is_plain and new.is_plain)
        or (base.is_average and new.is_average) as is_gated,
        -- Only a drop fails, so a two-sided level already covers two methods.
        getvariable('alpha') / greatest(1, count(*) filter (is_gated) over () / 2) as level
    from (from listed where run_id = getvariable('base')) as base
    cross join (from listed where run_id = getvariable('new')) as new
    where base.method = new.method or is_gated
),

unreached as (
    select
        any_value(question_count - finished) filter (run_id = getvariable('base')) as in_base,
        any_value(question_count - finished) filter (run_id = getvariable('new')) as in_new
    from store.runs, (
        select count(*) as finished from store.questions where questions.run_id = runs.run_id
    )
)

select
    matched.*,
    asked.question_key,
    base.score as base_score,
    new.score as new_score,
    new.wrong - base.wrong as more_wrong,
    new.unparsed - base.unparsed as more_unparsed,
    new.truncated - base.truncated as more_truncated,
    new.refused - base.refused as more_refused,
    new.errors - base.errors as more_errors,
    -- Thirds would otherwise leave a trace of rounding where they cancel.
    case when is_regraded is not true then round(new.score - base.score, 9) end as change,
    -- The change if each answer that failed or was not reached was wrong before, or right now.
    case when is_regraded is not true then round(
        case when new.method is null and in_new > 0 then 1 else new.best_score end
        - case when base.method is null and in_base > 0 then 0 else base.score end, 9
    ) end as best_change,
    least(in_base, in_new) as unreached_in_both,
    case when change < 0 then base.best_id else base.worst_id end as base_question_id,
    case when change < 0 then new.worst_id else new.best_id end as question_id
from matched
cross join unreached
cross join (select distinct question_key from scores) as asked
left join pairs on pairs.question_key = asked.question_key
left join (from scores where run_id = getvariable('base')) as base
    on base.question_key = asked.question_key and base.method = matched.base_method
left join (from scores where run_id = getvariable('new')) as new
    on new.question_key = asked.question_key and new.method = matched.method
