/* Which labels does the model confuse? One row for each cell; null is no answer. */
select
    method,
    gold,
    answer,
    count(*) as questions,
    count(*) / sum(count(*)) over (partition by method, gold) as share_of_gold
from method_answers
inner join questions using (run_id, question_id)
where
    run_id = (select arg_max(run_id, run_number) from runs)
    and len(labels) > 0
    and is_correct is not null
group by method, gold, answer
order by method, gold, answer
