/* Which answers did PPCV fix or break, and at which token? */
select
    question_id,
    if(is_correct, 'fixed', 'broken') as change,
    initial_answer,
    final_answer,
    gold,
    candidates.position,
    candidates.token as winning_token
from final_answers
left join candidates using (run_id, question_id, branch)
where run_id = (select arg_max(run_id, run_number) from runs) and is_correct != is_initial_correct
order by change, question_id
