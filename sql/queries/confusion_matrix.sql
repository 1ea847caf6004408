/* Which labels does the model take for which? A row for each gold, a column for each answer. */
pivot (
    select method, gold, coalesce(answer, '(no answer)') as answer
    from method_answers
    inner join questions using (run_id, question_id)
    where run_id = (select arg_max(run_id, started_at) from runs) and len(labels) > 0 and gold is not null
)
on answer using count(*)
order by method, gold
