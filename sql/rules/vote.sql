-- One row per run, question and method: the first response whose answer equals the most
-- answers. Equality is not transitive, so votes are counted over pairs.
with ballots as (
    select run_id, question_id, method, branch, variant, answer
    from store.responses
    where answer is not null
),

counts as (
    select run_id, question_id, method, answer, count(*) as votes
    from ballots
    group by run_id, question_id, method, answer
),

support as (
    select * from counts
    union all
    select
        counts.run_id, counts.question_id, counts.method, equal_answers.other_answer, counts.votes
    from counts
    inner join store.equal_answers using (run_id, question_id, answer)
),

totals as (
    select run_id, question_id, method, answer, sum(votes) as votes
    from support
    group by run_id, question_id, method, answer
)

select run_id, question_id, method, ballots.branch, ballots.variant
from ballots
inner join totals using (run_id, question_id, method, answer)
qualify row_number() over (
    partition by run_id, question_id, method
    order by totals.votes desc, ballots.branch, ballots.variant
) = 1
