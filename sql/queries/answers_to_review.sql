/* With no gold answers, which answers should I check first? */
select question_id, final_answer, outcome, consistency, paraphrases, question
from final_answers
where run_id = (select arg_max(run_id, started_at) from runs) and coalesce(confidence, 0) < 1
order by confidence nulls first, question_id
