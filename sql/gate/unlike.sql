-- One row per base run and new run whose golds or grading differ, and which ppcv can score alike.
select base_run_id, run_id, list(distinct base_question_id) as base_question_ids
from gradings
where may_rescore
group by base_run_id, run_id
having bool_or(has_other_grading or (has_other_gold and new_gold is not null))
order by base_run_id, run_id
