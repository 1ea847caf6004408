/* After a run with --search full, which settings beat every cheaper one? */
select top_k, paraphrases, accuracy, generated_tokens
from tuning
inner join runs using (run_id)
where
    run_id = (select arg_max(run_id, run_number) from runs)
    and weight_lambda = (settings ->> 'weight_lambda')::double
qualify accuracy > coalesce(max(accuracy) over (
    order by generated_tokens, accuracy desc, top_k, paraphrases
    rows between unbounded preceding and 1 preceding
), -1)
order by generated_tokens
