/* Where does every paraphrase agree on a wrong answer? The gold itself may be wrong there. */
select question_id, final_answer, gold, question
from final_answers
where run_id = (select arg_max(run_id, run_number) from runs) and confidence = 1 and not is_correct
order by question_id
