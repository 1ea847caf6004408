-- One row per run, question, method and way of counting: the first response whose answer equals
-- the most answers. Equality is not transitive, so votes are counted over pairs.
with ballots as (
    select
        run_id,
        question_id,
        method,
        branch,
        variant,
        answer,
        is_weighted,
        stats.votes(is_weighted, probability) as votes
    from store.responses, unnest([false, true]) as ways (is_weighted)
    where answer is not null
),

support as (
    select run_id, question_id, method, is_weighted, answer, votes from ballots
    union all
    select run_id, question_id, method, is_weighted, equal_answers.other_answer, votes
    from ballots
    inner join store.equal_answers using (run_id, question_id, answer)
),

totals as (
    select run_id, question_id, method, is_weighted, answer, sum(votes) as votes
    from support
    group by run_id, question_id, method, is_weighted, answer
)

select run_id, question_id, method, is_weighted, ballots.branch, ballots.variant
from ballots
inner join totals using (run_id, question_id, method, is_weighted, answer)
qualify row_number() over (
    partition by run_id, question_id, method, is_weighted
    order by totals.votes desc, ballots.branch, ballots.variant
) = 1
