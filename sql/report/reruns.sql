-- One row: how many of a rerun's final answers and verdicts differ from its parent's.
select
    count(*) filter (own.final_answer is distinct from parent.final_answer) as answers,
    count(*) filter (own.verdict is distinct from parent.verdict) as verdicts
from final_answers as own
inner join runs using (run_id)
inner join final_answers as parent
    on parent.run_id = runs.parent_run_id and parent.question_id = own.question_id
where own.run_id = $run_id
