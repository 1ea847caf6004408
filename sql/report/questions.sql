-- One row per finished question, in the run's order: what the list shows and searches.
select
    question_id,
    final_answers.question,
    choices,
    labels,
    initial_answer,
    final_answer,
    final_answers.gold,
    is_correct,
    verdict,
    outcome,
    consistency,
    paraphrases,
    is_bound,
    confidence,
    final_answers.error,
    case
        when is_correct and not is_initial_correct then 'helped'
        when is_initial_correct and not is_correct then 'hurt'
    end as effect
from final_answers
inner join questions using (run_id, question_id)
where run_id = $run_id
order by ordinal
