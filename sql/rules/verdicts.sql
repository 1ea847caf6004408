-- One row per run, question and method: the response that the method chose, and how it fared.
-- rule.methods lists the run's methods as they are declared, and rule.picks has the rows of each
-- one's own rule: at most one for a question, with the `branch` and `variant` of a response.
with failed as (
    select distinct failures.run_id, failures.question_id, methods.method
    from store.failures
    inner join rule.methods
        on coalesce(failures.method = methods.method, list_contains(methods.stages, failures.stage))
),

usable as (
    select run_id, question_id, count(*) as paraphrases, sum(weight)::bigint as weight
    from store.weights
    group by run_id, question_id
),

choices as (
    select
        questions.run_id,
        questions.question_id,
        methods.method,
        questions.gold is not null as has_gold,
        failed.method is not null as has_failed,
        methods.is_branching,
        methods.is_branching and picks.method is not null as has_fork,
        coalesce(picks.is_undecided and not questions.is_over_budget, false) as is_undecided,
        coalesce(picks.branch, 0) as branch,
        coalesce(picks.variant, 0) as variant,
        coalesce(usable.paraphrases, 0) as paraphrases,
        -- Without a mismatch, every paraphrase would decode the same path.
        if(has_fork, picks.consistency, usable.paraphrases) as consistency,
        if(has_fork, picks.weight, usable.weight) as weight,
        coalesce(picks.is_bound, false) as is_bound
    from store.questions
    cross join rule.methods
    left join usable using (run_id, question_id)
    left join rule.picks using (run_id, question_id, method)
    left join failed using (run_id, question_id, method)
),

answered as (
    select
        choices.*,
        responses.answer,
        responses.is_correct,
        responses.keeps_initial,
        responses.finish_reason,
        choices.is_branching and responses.answer is not null as is_verified
    from choices
    left join store.responses
        on
            not choices.has_failed
            and responses.run_id = choices.run_id
            and responses.question_id = choices.question_id
            and responses.method
            = if(choices.is_branching and not choices.has_fork, 'cot', choices.method)
            and responses.branch = choices.branch
            and responses.variant = choices.variant
)

select
    run_id,
    question_id,
    method,
    answer,
    if(has_gold, coalesce(is_correct, false), null) as is_correct,
    case
        when has_failed then 'error'
        when answer is null and finish_reason = 'length' then 'truncated'
        when answer is null then 'unparsed'
        when answered.is_correct then 'correct'
        when has_gold then 'wrong'
    end as verdict,
    case
        when has_failed then 'error'
        when is_undecided then 'undecided'
        when answer is null then 'no_answer'
        when not is_branching or paraphrases = 0 then 'unverified'
        when not has_fork then 'stable'
        when keeps_initial then 'confirmed'
        else 'revised'
    end as outcome,
    if(is_verified and has_fork, branch, null) as branch,
    if(is_verified, consistency, null) as consistency,
    if(is_verified, weight, null) as weight,
    is_bound,
    paraphrases,
    coalesce(method_costs.generated_tokens, 0) as generated_tokens,
    coalesce(method_costs.prompt_tokens, 0) as prompt_tokens
from answered
left join rule.method_costs using (run_id, question_id, method)
