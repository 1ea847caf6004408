/* How does accuracy vary with a column of my question file, here subject? */
select
    questions.extra ->> 'subject' as subject,
    count(is_correct) as questions,
    avg(is_initial_correct::integer) as cot,
    avg(is_correct::integer) as ppcv
from final_answers
inner join questions using (run_id, question_id)
where run_id = (select arg_max(run_id, run_number) from runs)
group by all
order by subject
