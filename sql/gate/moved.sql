-- One row per set, pair of methods, score and question that moved. `place` numbers a set's
-- questions within each kind of flip, those of the slice that decided first.
with in_slice as (
    select members.entry, question_key
    from set_verdicts
    inner join ranked using (position)
    inner join members
        on (members.entry, members.column_name, members.value)
            = (ranked.entry, ranked.column_name, ranked.value)
)

select
    *,
    case when change > 0 then 'fixed' when change < 0 then 'broken' else 'other gold' end as flip,
    dense_rank() over (
        partition by entry, flip, is_gated
        order by (entry, question_key) not in (select (entry, question_key) from in_slice), ordinal
    ) as place
from changes
semi join base_runs using (entry, reference)
where is_score and round(new_value - base_value, 9) != 0
