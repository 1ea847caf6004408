-- One row per entry of a night, the worst first. With no $night, it is the newest of the suite or
-- entry $name. An entry's name gives that entry alone, and nothing if a later run has no verdict yet.
select verdicts.*, runs.status as run_status
from verdicts
left join runs using (run_id)
where
    $name = verdicts.suite
    or $name = entry and not exists (
        from runs as later
        where suite_entry = entry and parent_run_id is null and later.started_at > decided_at
    )
qualify night = coalesce($night::varchar, arg_max(night, decided_at) over ())
order by severity, difference nulls last, entry
