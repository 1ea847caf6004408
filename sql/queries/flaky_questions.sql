/* Which questions go back and forth between right and wrong from night to night? */
with nights as (
    select
        suite_entry,
        question_id,
        is_correct,
        is_correct != lag(is_correct) over (
            partition by suite_entry, question_id order by run_number
        ) as has_turned
    from final_answers
    inner join runs using (run_id)
    where suite_entry is not null and status = 'complete' and is_correct is not null
)

select
    suite_entry,
    question_id,
    count(*) filter (is_correct) as nights_right,
    count(*) filter (not is_correct) as nights_wrong,
    count(*) filter (has_turned) as turns
from nights
group by suite_entry, question_id
having turns > 1
order by turns desc, suite_entry, question_id
