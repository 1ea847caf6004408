-- One row per run, question, branch, variant and token generated for that rollout.
--   position: The token's position in the whole response, from 0, counting the prefilled start.
select
    calls.run_id,
    calls.question_id,
    calls.branch,
    calls.variant,
    calls.position + tokens.token_index as position,
    tokens.token_id,
    tokens.token,
    tokens.probability
from store.calls
inner join store.tokens using (attempt_id)
where calls.stage = 'rollout'
