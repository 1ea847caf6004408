-- One row per run, question, voting method and response, whether or not it has an answer.
--   branch: The branch, or for a sample its number.
--   weight: Its share of all the votes. Null if a weighted vote lacks a probability.
--   share: The weight of the responses whose answer equals this one's.
--   is_winner: The vote picked this response: the first to give the answer with the largest share.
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
