-- One row per check on which a set's or the model's verdict rests, shown or not.
select *
from all_checks
where position in (select position from set_verdicts union all select position from model_verdict)
