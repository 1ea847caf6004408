-- One row per set whose accuracy, or that of all sets, is clearly above the baseline's and the best
-- night's. The level is strict, since the next night may fail against a lucky one. A sample that
-- suggests a gain is only asked the rest.
with gained as (
    select entry
    from ranked
    where
        is_score and is_main and name is null and scope != 'slice' and is_broad
        and reference in ('baseline', 'best night')
    group by entry
    having bool_and(total > 0 and p_value < if(
        exists (from store.runs semi join sets using (run_id) where status = 'sampled'), 0.05, 0.001
    ))
)

select entry from sets semi join gained on coalesce(gained.entry, sets.entry) = sets.entry
