-- One row: the verdict over all sets. It is the worst of the sets' own and of the checks that span
-- them. `entry` is the set whose verdict it repeats, and `position` the row of ranked that it rests on.
with candidates as (
    select reason, entry, position from set_verdicts
    union all
    select finding, null, position
    from ranked
    where entry is null and (gate != 'pass' or must_pass)
    union all
    select 'sets stopped', null, null where getvariable('has_stopped_sets')
),

worst as (
    select *
    from candidates
    inner join reasons using (reason)
    left join (
        select position, is_main and name is null and reference = 'baseline' as is_lead from ranked
    ) using (position)
    order by
        severity,
        candidates.entry is not null,
        status = 'success' and is_lead is not true,
        position,
        candidates.entry
    limit 1
)

select
    -- One set without a baseline does not make the whole a first run.
    if(worst.gate = 'baseline'
        and exists (from set_verdicts where compared > 0 and gate != 'baseline'),
        'inconclusive', worst.gate) as gate,
    status,
    reason,
    worst.entry,
    position,
    method,
    base_method,
    case when reason = finding then questions_to_settle end as questions_to_settle,
    (
        select case when max(needed) < min(base_mean) then max(needed) end
        from (
            -- The margin that a check used may have been narrowed for invalid paraphrases.
            select *, ceil(-100 * ci_low * coalesce(own_margin, getvariable('margin')) / margin) / 100
                as needed
            from ranked
        ) as other
        where
            must_pass and broken > 0 and reason = 'too few questions'
            and other.entry is not distinct from worst.entry
            -- No margin would help while another set has a fault of its own.
            and not exists (
                from set_verdicts as own
                where
                    own.status != 'success' and own.reason != 'suite unsettled'
                    and own.entry is distinct from worst.entry
            )
    ) as margin_to_pass,
    exists (from method_figures where is_gated and broken_to_fail is not null) as could_fail,
    -- Rewording needs a model to ask and an answer to compare, and is worth only so many questions.
    (method != 'all-wordings' and questions_to_settle <= 8 * questions) is true and not exists (
        from store.questions
        semi join sets using (run_id)
        where scored_by is not null or kind in ('open', 'tool', 'judged')
    ) as may_reword
from worst
left join ranked using (position)
