/* How does each method do, in the newest complete run of each model and dataset? */
with newest as (
    select model, dataset, arg_max(run_id, run_number) as run_id
    from runs
    where status = 'complete'
    group by model, dataset
)

select model, dataset, method, questions, accuracy, ci_low, ci_high, generated_tokens
from newest
inner join method_accuracy using (run_id)
where questions > 0
order by model, dataset, method
