/* With no gold answers, which answers should I check first? Null is an answer that nothing checked. */
select question_id, final_answer, outcome, confidence, question
from final_answers
where run_id = (select arg_max(run_id, run_number) from runs) and confidence is distinct from 1
order by confidence nulls first, question_id
