-- One row per suite entry that has a baseline, with the accepted run that was set last.
select suite_entry, run_id, set_at
from shared.reference_runs
where role = 'baseline'
qualify position = max(position) over (partition by suite_entry)
