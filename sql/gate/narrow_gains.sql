-- One row per question that gained only as first worded, where a gain shrank under rewording.
select entry, question_id, question
from gains
inner join question_pairs using (entry, question_key)
inner join store.questions using (run_id, question_id)
where
    reference = 'baseline' and as_written > 0 and reworded <= 0
    and exists (from findings
        where finding = 'gain shrank' and coalesce(findings.entry = gains.entry, true))
order by entry, question_pairs.ordinal
