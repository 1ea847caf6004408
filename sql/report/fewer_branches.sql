-- One row per smaller K, the run's other settings kept. Only a complete, full search has any.
select
    top_k,
    accuracy,
    generated_tokens / (select count(*) from questions where run_id = $run_id)
        as tokens_per_question
from tuning
where
    run_id = $run_id
    and paraphrases = coalesce($paraphrases, 4)
    and weight_lambda = $weight_lambda
order by top_k
