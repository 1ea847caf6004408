-- One row per suite entry whose newest night has no complete run.
select entry, night, verdicts.status
from verdicts
left join runs using (run_id)
qualify
    row_number() over (partition by entry order by decided_at desc) = 1
    and runs.status is distinct from 'complete'
    and verdicts.status in ('outage', 'failure')
order by entry
