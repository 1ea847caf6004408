-- One row for each of the questions that moved most in a check, with its token that moved most.
with tokens as (
    select
        *,
        string_agg(token, '' order by position) over (
            partition by question_id order by position rows between 12 preceding and 1 preceding
        ) as text_before,
        avg(divergence) over (partition by question_id) as question_divergence
    from drift_tokens
    -- What did not repeat was noise.
    anti join (from store.drift_questions where is_suspect and not has_moved) using (check_id, question_id)
    where check_id = $check_id
)

select * exclude (check_id, run_id)
from tokens
where divergence > 0
qualify row_number() over (partition by question_id order by divergence desc, position) = 1
order by divergence desc, question_id
limit 5
