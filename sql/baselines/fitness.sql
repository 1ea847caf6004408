-- One row per night's run of the entry $entry, the oldest first: whether later ones can be judged
-- by it. A run that mostly failed to answer would let an equally broken one pass.
with scored as (
    select
        run_id,
        count(is_correct) as with_gold,
        count(*) filter (is_correct) as correct,
        count(*) filter (not is_correct and verdict != 'wrong') as unanswered,
        count(*) as finished
    from store.verdicts
    inner join methods using (run_id, method)
    where is_plain or is_main
    group by run_id, method
)

select
    run_id,
    max((unanswered + questions - finished) / (with_gold + questions - finished)) filter (with_gold > 0)
        as unanswered_share,
    case
        when max(with_gold) = 0 then null
        when unanswered_share > 0.25 then 'unanswered'
        when min(correct) = 0 then 'all wrong'
    end as flaw,
    status = 'partial' and flaw is null as may_stand_in
from runs
inner join scored using (run_id)
where suite_entry = $entry and parent_run_id is null
group by run_id, status, started_at
order by started_at
