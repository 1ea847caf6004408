-- One row per run, question, paraphrase and position in the plain response.
--   token: The plain response's token at this position.
--   is_mismatch: True if, given this paraphrase, the model's likeliest token is not the plain response's token. Null if that is unknown.
--   delta: How strongly the model prefers another token under this paraphrase: top_probability - expected_probability. It is 0 if the model prefers the same token, and null if unknown.
with scores as (
    select calls.run_id, calls.question_id, calls.variant, tokens.token_index as position, tokens.*
    from store.calls
    inner join store.tokens using (attempt_id)
    where calls.stage = 'probe' and calls.operation = 'score'
),

-- TGI tells the top-1 token only in a call of its own, made where it could matter.
visits as (
    select calls.run_id, calls.question_id, calls.variant, calls.position, tokens.*
    from store.calls
    inner join store.tokens using (attempt_id)
    where calls.stage = 'probe' and calls.operation = 'top_tokens' and tokens.token_index = 0
),

compared as (
    select
        run_id,
        question_id,
        variant,
        position,
        scores.token,
        scores.probability as expected_probability,
        coalesce(scores.top_token, visits.token) as top_token,
        coalesce(scores.top_probability, visits.probability) as top_probability,
        coalesce(scores.top_token_id, visits.token_id) != scores.token_id as is_mismatch
    from scores
    left join visits using (run_id, question_id, variant, position)
)

select
    *,
    case
        when is_mismatch then top_probability - expected_probability
        when not is_mismatch then 0
    end as delta
from compared
