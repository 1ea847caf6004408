-- One row per entry of a night, the worst first; with $entry, that one alone.
select verdicts.*, runs.status as run_status
from verdicts
left join runs using (run_id)
where verdicts.suite = $suite and night = $night and entry = coalesce($entry::varchar, entry)
order by severity, difference nulls last, entry
