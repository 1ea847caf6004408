-- One row per night of the run's suite entry, of the 60 nearest: its most changed server's check.
select
    row_number() over (order by runs.started_at) as night,
    split_part(runs.tag, '@', -1) as day,
    runs.run_id = $run_id as is_this_run,
    checks.is_changed,
    checks.cause,
    checks.divergence,
    checks.divergence_low,
    checks.divergence_high,
    checks.flipped_share
from (
    from drift_checks
    qualify row_number() over (
        partition by run_id order by checked_at desc, is_changed desc, divergence desc
    ) = 1
) as checks
inner join runs using (run_id)
inner join runs as reported on reported.run_id = $run_id and reported.suite_entry = runs.suite_entry
qualify row_number() over (order by abs(epoch(runs.started_at) - epoch(reported.started_at))) <= 60
order by night
