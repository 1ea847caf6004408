/* Which questions are right on some nights and wrong on others? */
select
    suite_entry,
    question_id,
    count(*) filter (is_correct) as nights_right,
    count(*) filter (not is_correct) as nights_wrong
from final_answers
inner join runs using (run_id)
where suite_entry is not null and status = 'complete'
group by suite_entry, question_id
having nights_right > 0 and nights_wrong > 0
order by least(nights_right, nights_wrong) desc, suite_entry, question_id
