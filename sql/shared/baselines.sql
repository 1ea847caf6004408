-- One row per suite entry that has a baseline: the one that was set last.
select *, rowid as turn from store.gate_baselines
qualify row_number() over (partition by suite_entry order by rowid desc) = 1
