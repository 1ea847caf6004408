-- One row per response that is neither the path nor a cell of the grid, with its vote if it cast one.
-- The probability is that of a token on average. Where the responses are a question's options,
-- scored by likelihood, the share is each one's part of the probability of them all.
with own as (
    select
        *,
        prefix_tokens * ln(nullif(probability, 0)) as log_probability,
        max(log_probability) over (partition by run_id, question_id, method) as highest
    from store.responses
    where run_id in $run_ids and question_id in (select unnest($question_ids))
),

own_votes as (
    select * from votes where run_id in $run_ids and question_id in (select unnest($question_ids))
)

select
    run_id,
    question_id,
    method,
    branch,
    variant,
    own.text,
    own.answer,
    own.is_correct,
    own.finish_reason,
    rule = 'likelihood' as is_option,
    own.probability,
    own_votes.weight,
    case
        when is_option then exp(log_probability - highest)
            / sum(exp(log_probability - highest)) over (partition by run_id, question_id, method)
        else own_votes.share
    end as share,
    coalesce(own_votes.is_winner, own.answer = chosen.answer) as is_winner
from own
inner join methods using (run_id, method)
inner join method_answers as chosen using (run_id, question_id, method)
left join own_votes using (run_id, question_id, method, branch, variant)
where not has_grid
qualify not is_plain or count(*) over (partition by run_id, question_id, method) > 1
order by run_id, question_id, not is_main, method, branch, variant
