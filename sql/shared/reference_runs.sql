-- One row per suite entry and run that later nights are gated against. Its role is one of:
-- baseline: the accepted run. Questions that are added later bring a further one;
-- best night: the last run that passed with a clear gain, and then the pass after it, so that a slow
-- loss of the gain adds up;
-- last pass: the run of the last night that passed, so that a gain is kept;
-- partial night: while an entry has no baseline, its two best partial runs. One may be tonight's.
with recorded as (
    select
        suite_entry,
        run_id,
        role,
        set_at,
        rowid as position,
        -- The renamed entry that has taken this run over, if one has.
        nullif(arg_max(suite_entry, rowid) over (partition by run_id), suite_entry) as heir
    from store.gate_baselines
    qualify role != 'replaced'
),

partial_nights as (
    select
        suite_entry,
        run_id,
        'partial night' as role,
        row_number() over (
            partition by suite_entry order by count(*) filter (is_correct) desc, run_number
        ) as position,
        null as heir
    from store.runs
    inner join store.verdicts using (run_id)
    where
        status = 'partial' and parent_run_id is null and suite_entry is not null
        and suite_entry not in (select suite_entry from recorded)
    group by suite_entry, run_id, run_number
    qualify position <= 2
)

select * from recorded
union all by name
select * from partial_nights
