-- One row per attempt that no kept run uses. An unfinished run has attempts that no call points
-- at yet, and resumes from them.
create temp table unused as
with kept as (
    select run_id from store.runs
    anti join (from chosen where kept_because is null) using (run_id)
    -- A run from a baseline file has no tokens, but its attempts hold its latencies.
    where tokens_dropped_at is null or baseline_file is not null
)

select attempt_id from store.attempts
anti join kept using (run_id)
anti join (select attempt_id from store.calls semi join kept using (run_id)) using (attempt_id)
