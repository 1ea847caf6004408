-- One row per night of the run's suite entry, of the 60 nearest: its most changed server's check.
with checks as (
    select *
    from drift_checks
    qualify row_number() over (
        partition by run_id order by checked_at desc, is_changed desc, divergence desc
    ) = 1
)

select
    row_number() over (order by verdicts.decided_at) as place,
    verdicts.night,
    verdicts.run_id = $run_id as is_this_run,
    verdicts.drift,
    checks.cause,
    checks.divergence,
    checks.divergence_low,
    checks.divergence_high,
    checks.flipped_share
from verdicts
inner join checks using (run_id)
inner join runs as reported on reported.run_id = $run_id and reported.suite_entry = verdicts.entry
where verdicts.drift is not null
qualify row_number() over (order by abs(epoch(decided_at) - epoch(reported.started_at))) <= 60
order by place
