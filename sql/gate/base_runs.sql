-- One row per set with a base: the run that most of its questions pair with, in the reference that
-- decided.
select
    entry,
    bases.reference,
    set_verdicts.run_id,
    bases.run_id as base_run_id
from set_verdicts
inner join bases using (entry)
left join (
    select entry, reference, base_run_id as run_id, count(*) as shared
    from question_pairs group by all
) as counts on (counts.entry, counts.reference, counts.run_id)
    = (bases.entry, bases.reference, bases.run_id)
where bases.reference = coalesce(set_verdicts.reference, 'baseline')
qualify row_number()
    over (partition by set_verdicts.entry order by shared desc nulls last, bases.position) = 1
