-- One row per run, question and method: the response that the method chose, and how it fared.
with methods as (
    select
        run_id,
        unnest(list_distinct(
            ['cot', settings ->> 'method'] || (settings -> 'baseline')::varchar[]
        )) as method
    from store.runs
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
        -- The path still counts for plain decoding if only a later stage failed.
        questions.error is not null
        and (methods.method != 'cot' or questions.error_stage = 'solve') as has_failed,
        methods.method in ('ppcv', 'random-token') as is_branching,
        winners.method is not null as has_fork,
        coalesce(winners.is_undecided and not questions.is_over_budget, false) as is_undecided,
        coalesce(winners.branch, votes.branch, 0) as branch,
        coalesce(votes.variant, 0) as variant,
        coalesce(usable.paraphrases, 0) as paraphrases,
        -- Without a mismatch, every paraphrase would decode the same path.
        if(has_fork, winners.consistency, usable.paraphrases) as consistency,
        if(has_fork, winners.weight, usable.weight) as weight,
        coalesce(winners.is_bound, false) as is_bound
    from store.questions
    inner join methods using (run_id)
    left join usable using (run_id, question_id)
    left join rule.winners using (run_id, question_id, method)
    left join rule.votes using (run_id, question_id, method)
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
