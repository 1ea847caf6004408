-- One row per set whose baseline lost most of its right answers when it was scored again, as when the
-- prompt and the scorer move to another format together. Any new run would then look no worse.
with stored as (
    select run_id, method, question_key, avg(coalesce(score, is_correct::double)) as stored_value
    from store.verdicts
    inner join asked using (run_id, question_id)
    where run_id in (select base_run_id from unlike)
    group by run_id, method, question_key
),

sums as (
    select
        entry,
        avg(stored_value) as stored_base_accuracy,
        sum(base_value) as kept,
        sum(stored_value - base_value) as lost
    from changes
    inner join stored on (stored.run_id, stored.method, stored.question_key)
        = (base_run_id, base_method, changes.question_key)
    where
        reference = 'baseline' and is_score and is_main and name is null
        and change is not null and stored_value is not null
    group by entry
)

-- A gold or two that are corrected in a tiny set spoil nothing.
select entry, stored_base_accuracy from sums where lost > kept qualify sum(lost) over () >= 5
