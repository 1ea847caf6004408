/* Which tokens are critical most often, and how often does the answer then change? */
select
    token,
    count(*) as questions,
    avg(delta) as mean_delta,
    count(*) filter (outcome = 'revised') as revised
from critical_tokens
inner join final_answers using (run_id, question_id)
where run_id = (select arg_max(run_id, run_number) from runs)
group by token
order by questions desc, token
limit 20
