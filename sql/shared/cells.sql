-- One row per run, question, method and response. Its step is the least budget at which it is made.
-- A ballot counts once or, if weighted, by its probability a token: in billionths, so that sums tie
-- exactly, and null if that is unknown.
with branches as (
    select run_id, question_id, methods.method, branch, candidates.rank
    from store.candidates
    inner join store.methods using (run_id)
    where candidates.method = methods.method
    union
    select run_id, question_id, methods.method, branch, candidates.rank
    from candidates
    inner join store.methods using (run_id)
    where list_contains(methods.stages, 'candidates')
)

select
    responses.* exclude (text),
    methods.rule,
    case methods.budget
        when 'samples' then branch + 1
        when 'paraphrases' then coalesce(paraphrase_steps.step, 1)
        when 'top_k' then coalesce(branches.rank, 0) + 1
        else 1
    end as step,
    case methods.rule
        when 'vote' then 1
        when 'weighted_vote' then round(1e9 * responses.probability)::bigint
    end as votes
from store.responses
inner join store.methods using (run_id, method)
left join shared.paraphrase_steps using (run_id, question_id, variant)
left join branches using (run_id, question_id, method, branch)
