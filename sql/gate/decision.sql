-- One row: the gate's verdict, its reason, and the pair of methods that decided it.
with sides as (
    select bool_or(is_mixed) as is_mixed, bool_or(status != 'complete') as is_incomplete
    from runs
    where run_id in (getvariable('base'), getvariable('new'))
),

-- A rerun on the same server shares calls by design: what is tested is its settings.
lineage as (
    select
        (base.run_id = new.parent_run_id or base.parent_run_id = new.parent_run_id)
        and (base.settings -> 'server') = (new.settings -> 'server') as is_rerun
    from runs as base, runs as new
    where base.run_id = getvariable('base') and new.run_id = getvariable('new')
),

deciding as (
    select * from figures
    where is_gated and exists (from figures where is_main)
    order by
        list_position([
            'significant drop', 'questions left out', 'nothing to lose', 'too few questions',
            'within margin', 'none broke'
        ], finding),
        ci_low,
        not is_main
    limit 1
),

judged as (
    select
        deciding.*,
        case
            when is_mixed then 'mixed'
            when finding = 'significant drop' then finding
            when is_incomplete then 'incomplete'
            when finding is null then 'nothing shared'
            when shared - reused_paths < getvariable('nearly_all') * shared and is_rerun is not true
                then 'not asked'
            else finding
        end as reason,
        -difference as seen_drop,
        getvariable('margin') + difference as room,
        -- A question's variance, as the interval has it, and the level's squared normal quantile.
        ((ci_high - ci_low) / 2 / stats.z95()) ** 2 * (questions + 2) as variance,
        -2 * ln(level) - ln(-pi() * ln(level)) as z_squared
    from sides
    cross join lineage
    cross join overlap
    left join deciding on true
)

select
    case
        when reason = 'significant drop' then 'regression'
        when reason in ('none broke', 'within margin') then 'pass'
        when reason in ('mixed', 'incomplete') then 'incomplete'
        when reason = 'nothing shared' then 'incomparable'
        else 'inconclusive'
    end as gate,
    reason,
    method,
    base_method,
    exists (from figures where is_gated and broken_to_fail is not null) as could_fail,
    -- If further questions flip as these did, about this many give a pass or a regression.
    case when reason = 'too few questions' then ceil(greatest(1.1 * questions, least(
        case when room > 0 then stats.z95() ** 2 * variance / room ** 2 end,
        case when seen_drop > 0
            then z_squared * (variance + seen_drop ** 2) / seen_drop ** 2 + 2 / seen_drop
        end
    )))::bigint end as questions_to_settle,
    (
        select case when max(ceil(-100 * ci_low) / 100) < min(base_accuracy)
            then max(ceil(-100 * ci_low) / 100)
        end
        from figures
        where is_gated and broken > 0 and reason = 'too few questions'
    ) as margin_to_pass
from judged
