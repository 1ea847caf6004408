-- One row per run, gold label and answer of its main method, for the questions that have labels.
select run_id, final_answers.gold, final_answer as answer, bool_and(is_correct) as is_correct, count(*) as questions
from final_answers
inner join store.questions using (run_id, question_id)
where run_id in $run_ids and labels is not null and final_answers.gold is not null
group by run_id, final_answers.gold, final_answer
order by run_id, questions desc, final_answers.gold, answer
