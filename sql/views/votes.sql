-- One row per run, question, voting method and response, whether or not it has an answer.
--   branch: The response's branch number or, for a sampled response, its sample number.
--   weight: This response's share of the total vote. Null in a weighted vote if the response has no probability.
--   share: The share of the total vote that went to this response's answer, summed over all responses that give it.
--   is_winner: True if the vote picked this response: the first one that gives the winning answer.
with ballots as (
    select *, sum(votes) over (partition by run_id, question_id, method) as all_votes
    from shared.cells
    where rule in ('vote', 'weighted_vote')
),

answers as (
    select run_id, question_id, method, answer, max(votes) as votes, max(standing) as standing
    from shared.tallies
    where not lacks_weight
    group by run_id, question_id, method, answer
)

select
    run_id,
    question_id,
    method,
    branch,
    variant,
    answer,
    ballots.votes / nullif(all_votes, 0) as weight,
    answers.votes / nullif(all_votes, 0) as share,
    [answers.votes, -branch, -variant] = max(standing) over (
        partition by run_id, question_id, method
    ) is true as is_winner
from ballots
left join answers using (run_id, question_id, method, answer)
