-- One row per run that was asked for. `kept_because` is null for those to drop. Only dropping a
-- run whole can orphan its reruns.
create temp table chosen as
with recursive asked as (
    select
        *,
        case
            when list_contains($alive, run_id) then 'it is running'
            when run_id in (select run_id from shared.reference_runs where role = 'baseline')
                then 'it is a baseline'
            when run_id in (select run_id from shared.reference_runs)
                then 'the next night is compared with it'
        end as reason
    from store.runs
    where
        (len($run_ids) = 0 or list_contains($run_ids, run_id))
        and epoch(now()) - epoch(coalesce(finished_at, started_at)) >= $days * 86400
        and ($whole or tokens_dropped_at is null)
),
parents as (
    select parent_run_id as run_id from store.runs
    where $whole and run_id not in (select run_id from asked where reason is null)
    union
    select runs.parent_run_id from store.runs inner join parents using (run_id)
)
select
    run_id,
    tag,
    started_at,
    coalesce(reason, if(run_id in (from parents), 'a kept run is its rerun', null)) as kept_because
from asked
