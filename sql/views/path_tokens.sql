-- One row per run, question and token of the plain response, including its end-of-sequence token.
select
    calls.run_id,
    calls.question_id,
    tokens.token_index as position,
    tokens.token_id,
    tokens.token,
    tokens.probability
from store.calls
inner join store.tokens using (attempt_id)
where calls.stage = 'solve'
