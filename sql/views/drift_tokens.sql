-- One row per drift check, question and token of the baseline's plain response.
--   run_id: The night's run that the question belongs to. Null for a check made with `ppcv drift`.
--   question_id: The question's id in the night's run or, if there is none, in the baseline.
--   probability: The token's probability in the baseline run.
--   new_probability: The probability of the baseline's token under the model that was checked.
--   new_token: The checked model's likeliest token at this position, if it is not the baseline's token.
--   divergence: The KL divergence between `probability` (the baseline's) and `new_probability`, in nats.
select
    check_id,
    coalesce(tokens.run_id, checks.run_id) as run_id,
    tokens.* exclude (check_id, is_noise, reading, step, run_id),
    stats.token_divergence(probability, new_probability) as divergence
from store.drift_tokens as tokens
inner join (select check_id, min(run_id) as run_id from store.drift_checks group by check_id) as checks
    using (check_id)
-- A batch that an earlier release left pending has one reading, with no number.
where not is_noise and coalesce(reading, 0) = 0
