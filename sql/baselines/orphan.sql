-- At most one row: the baseline that the run $run_id lost when its file, model or suite was renamed.
-- It belongs to an entry that is gone, no other entry has taken it, and the run has at least half
-- of its questions. $entries are those of the run's suite, and $suites all that there are.
with own as (select * from store.runs where run_id = $run_id),

orphans as (
    select
        baselines.run_id,
        string_split(baselines.suite_entry, '/') as name,
        string_split(own.suite_entry, '/') as own_name,
        base.model_id = own.model_id as is_same_model,
        turn
    from shared.baselines
    inner join store.runs as base using (run_id)
    cross join own
    where
        not list_contains($entries, baselines.suite_entry)
        and (name[1] = own.suite or (not list_contains($suites, name[1]) and name[2:] = own_name[2:]))
        and not exists (
            from store.gate_baselines as later
            where later.run_id = baselines.run_id and later.rowid > turn
        )
)

select run_id
from orphans
inner join store.questions using (run_id)
group by run_id, name, own_name, is_same_model, turn
having
    avg((question_key in (select question_key from store.questions where run_id = $run_id))::int)
    >= 0.5
order by name[3:] = own_name[3:] desc, is_same_model desc, turn desc
limit 1
