-- At most one row: the newest night of the suite or entry $name. There is none if $name is a run's,
-- or if the entry has a later run that has no verdict yet.
select
    verdicts.suite,
    night,
    case when $name != verdicts.suite then entry end as entry,
    case when $name != verdicts.suite then runs.run_id end as run_id
from verdicts
left join runs using (run_id)
where
    not exists (from runs where $name in (run_id, tag, 'latest'))
    and ($name = verdicts.suite or $name = entry and not exists (
        from runs as later
        where suite_entry = entry and parent_run_id is null and later.run_number > coalesce(
            runs.run_number, (select max(run_number) from store.runs where started_at <= decided_at), 0
        )
    ))
order by decided_at desc
limit 1
