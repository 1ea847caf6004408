-- One row per run, question, voting method, answer and step at which that answer gains votes.
-- Equality is not transitive, so votes are counted over pairs. Of two answers with as many, the one
-- that was given first has the higher standing.
with ballots as (
    select * from shared.cells where rule in ('vote', 'weighted_vote') and answer is not null
),

support as (
    select
        run_id,
        question_id,
        method,
        step,
        answer,
        votes,
        { 'branch': branch, 'variant': variant, 'is_correct': is_correct, 'score': score } as voter
    from ballots
    union all
    select run_id, question_id, method, step, equal_answers.other_answer, votes, null
    from ballots
    inner join store.equal_answers using (run_id, question_id, answer)
),

totals as (
    select
        run_id,
        question_id,
        method,
        step,
        answer,
        sum(votes) over so_far as votes,
        min(voter) over so_far as first,
        bool_or(votes is null) over (partition by run_id, question_id, method) as lacks_weight
    from support
    window so_far as (partition by run_id, question_id, method, answer order by step)
)

select distinct *, [votes, -first.branch, -first.variant] as standing
from totals
where first is not null
