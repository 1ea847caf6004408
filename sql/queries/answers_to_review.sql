/* With no gold answers, which answers should I check first? Plain decoding cannot tell. */
select question_id, final_answer, outcome, confidence, consistency, paraphrases, question
from final_answers
where
    run_id = (select arg_max(run_id, started_at) from runs)
    and (confidence < 1 or final_answer is null or outcome = 'unverified')
order by confidence nulls first, question_id
