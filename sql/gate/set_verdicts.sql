-- One row per set: its verdict, and in `position` the row of ranked that the verdict rests on.
with own as (
    select
        entry,
        -- A set's own significant drop comes before those of its slices.
        arg_min(
            {'position': position, 'finding': finding, 'gate': gate},
            (scope = 'slice' or finding != 'significant drop' or name is not null, position)
        ) filter (gate != 'pass') as worst,
        arg_min(position, (reference != 'baseline', position))
            filter (scope != 'slice' and is_main and name is null and reference != 'partial night')
                as main,
        bool_and(finding in ('none broke', 'within margin')) filter (is_decisive) as passes_alone,
        bool_and(finding = 'none broke') filter (is_decisive) as has_none_broken
    from (
        select
            *,
            scope != 'slice' and is_score and is_gated and may_block and is_broad as is_decisive
        from ranked
    )
    where entry is not null
    group by entry
),

-- A finding over several sets falls on those in which the same metric got worse.
shared_findings as (
    select
        part.entry,
        arg_min({'position': part.position, 'gate': whole.gate}, whole.position) as inherited
    from ranked as whole
    inner join ranked as part using (reference, metric)
    where
        whole.entry is null and part.entry is not null and whole.gate != 'pass'
        and whole.finding not in ('too few questions', 'nothing to lose')
        and (part.column_name, part.value) is not distinct from (whole.column_name, whole.value)
        and part.difference * whole.difference > 0
    group by part.entry
),

suite as (
    select
        -- Under needs_comparison nearly all questions need a baseline, and otherwise half of them.
        if(getvariable('needs_comparison'), getvariable('nearly_all'), 0.5) as least_share,
        sum(compared) filter (has_baseline) / sum(questions) filter (has_baseline)
            as compared_share,
        (select bool_and(gate = 'pass') from ranked where must_pass and scope = 'all')
            as is_settled,
        -- As when production is down for repairs, and any candidate would look better.
        bool_and(is_all_wrong or unanswered_share is not null and accuracy <= getvariable('margin'))
            as is_broken,
        exists (from left_out anti join sets using (entry)) as has_lost_a_set,
        exists (
            from (select unnest(json_keys(getvariable('limits'))) as metric)
                anti join ranked using (metric)
        ) as has_unmeasured_limit
    from set_facts
),

judged as (
    select
        set_facts.*,
        case
            when mixed_run_id is not null then 'mixed'
            when other_grading is not null then 'graded differently'
            when worst.gate = 'regression' then worst.finding
            when inherited.gate = 'regression' then 'suite regressed'
            when unfinished_run_id is not null then 'incomplete'
            when getvariable('is_reference') then if(is_broken, 'reference broken', 'reference')
            when not has_baseline and 2 * compared < greatest(1, questions) then case
                when is_sample then 'new questions'
                -- A baseline that is broken would let an equally broken run pass.
                when unanswered_share is not null or is_all_wrong then 'unfit'
                when getvariable('needs_comparison') then 'no baseline'
                else 'first run'
            end
            when not has_scores then if(getvariable('is_drift_gated'), 'only drift', 'no golds')
            when compared = 0 and (has_base_runs or compared_share = 0)
                and not (is_sample and questions = 0)
                then 'nothing shared'
            when cached > (1 - getvariable('nearly_all')) * compared + 1e-9 then 'not asked'
            when missing is not null or has_lost_a_set then 'questions left out'
            when stored_base_accuracy is not null then 'base spoiled'
            when worst.finding != 'too few questions' then worst.finding
            when
                compared < least_share * questions
                and (compared_share < least_share or 2 * compared < questions)
                then 'new questions'
            when worst is not null then worst.finding
            when inherited is not null or (is_settled is not true and passes_alone is not true)
                then 'suite unsettled'
            when has_unmeasured_limit then 'limit not measured'
            when passes_alone then if(has_none_broken, 'none broke', 'within margin')
            else 'with suite'
        end as reason,
        case
            when reason = worst.finding then worst.position
            when reason in ('suite regressed', 'suite unsettled')
                then coalesce(inherited.position, main)
            else main
        end as position
    from set_facts
    cross join suite
    left join own using (entry)
    left join shared_findings using (entry)
)

select
    judged.* exclude (has_baseline, is_alone, has_base_runs, has_scores, is_all_wrong),
    reasons.gate,
    status,
    severity,
    ranked.reference
from judged
inner join reasons using (reason)
left join ranked using (position)
order by severity, position, judged.entry
