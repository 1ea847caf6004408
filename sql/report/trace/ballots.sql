-- One row per response that is neither the path nor a cell of the grid, with its vote if it cast one.
-- The probability is that of a token on average, or of the whole text if it was only scored.
with own as (
    select *
    from store.responses
    where run_id = $run_id and question_id in (select unnest($question_ids))
),

own_votes as (
    select * from votes where run_id = $run_id and question_id in (select unnest($question_ids))
)

select
    question_id,
    method,
    branch,
    variant,
    own.text,
    own.answer,
    own.is_correct,
    own.finish_reason,
    (own.generated_tokens = 0 and own.prefix_tokens > 0) is true as is_scored,
    own.probability ** if(is_scored, own.prefix_tokens, 1) as probability,
    own_votes.weight,
    own_votes.share,
    coalesce(own_votes.is_winner, own.answer = chosen.answer) as is_winner
from own
inner join methods using (run_id, method)
inner join method_answers as chosen using (run_id, question_id, method)
left join own_votes using (run_id, question_id, method, branch, variant)
where not has_grid
qualify not is_plain or count(*) over (partition by question_id, method) > 1
order by question_id, not is_main, method, branch, variant
