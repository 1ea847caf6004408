-- One row per run, question and method: the response that the method chose, and how it fared.
-- rule.picks has the rows of each method's own rule: at most one for a question, with the `branch`
-- and `variant` of a response. A method whose rule picks nothing has no answer.
with failed as (
    select distinct failures.run_id, failures.question_id, methods.method
    from store.failures
    inner join store.methods using (run_id)
    where coalesce(failures.method = methods.method, list_contains(methods.stages, failures.stage))
),

usable as (
    select run_id, question_id, count(*) as paraphrases, sum(weight)::bigint as weight
    from store.weights
    group by run_id, question_id
),

named_scores as (
    select
        run_id,
        question_id,
        method,
        unnest(scores, recursive := true),
        generate_subscripts(scores, 1) as place
    from store.responses
),

-- For a rule that gives its own `score`, the mean over all of the method's responses.
mean_scores as (
    select
        run_id,
        question_id,
        method,
        list({ 'name': name, 'value': value } order by place, name) as scores
    from (
        select run_id, question_id, method, name, avg(value) as value, min(place) as place
        from named_scores
        group by run_id, question_id, method, name
    )
    group by run_id, question_id, method
),

choices as (
    select
        questions.run_id,
        questions.question_id,
        methods.method,
        methods.rule,
        -- An imported question does not say whether it is scored.
        coalesce(
            questions.is_scored, questions.gold is not null or getvariable('has_scorer') is true
        ) as is_scored,
        failed.method is not null or picks.has_failed is true as has_failed,
        methods.rule = 'consistency' as is_branching,
        is_branching and picks.method is not null as has_fork,
        -- Without a mismatch, every paraphrase would decode the same path.
        is_branching and not has_fork as keeps_path,
        picks.branch is not null or keeps_path as has_pick,
        (picks.is_undecided and not questions.is_over_budget) is true as is_undecided,
        -- With no pick, the first response only tells why there is no answer.
        coalesce(picks.branch, 0) as branch,
        coalesce(picks.variant, 0) as variant,
        coalesce(usable.paraphrases, 0) as paraphrases,
        if(keeps_path, usable.paraphrases, picks.consistency) as consistency,
        if(keeps_path, usable.weight, picks.weight) as weight,
        picks.is_bound is true as is_bound,
        picks.confidence,
        picks.score as mean_score,
        mean_scores.scores as mean_scores
    from store.questions
    inner join store.methods using (run_id)
    left join usable using (run_id, question_id)
    left join rule.picks using (run_id, question_id, method)
    left join mean_scores using (run_id, question_id, method)
    left join failed using (run_id, question_id, method)
),

answered as (
    select
        choices.*,
        if(has_pick, responses.answer, null) as answer,
        has_pick and responses.is_correct is true as is_right,
        has_pick and responses.is_correct is false as is_wrong,
        coalesce(mean_score, if(has_pick, responses.score, null)) as score,
        case when mean_score is not null then mean_scores when has_pick then responses.scores end
            as scores,
        responses.keeps_initial,
        responses.finish_reason
    from choices
    left join store.responses
        on
            not choices.has_failed
            and responses.run_id = choices.run_id
            and responses.question_id = choices.question_id
            and responses.method = if(
                keeps_path, (select min(method) from store.methods where is_plain), choices.method
            )
            and responses.branch = choices.branch
            and responses.variant = choices.variant
)

select
    run_id,
    question_id,
    method,
    answer,
    if(is_scored, is_right, null) as is_correct,
    case
        when has_failed then 'error'
        when is_right then 'correct'
        when answer is null and finish_reason = 'length' then 'truncated'
        when answer is null and finish_reason = 'refusal' then 'refused'
        -- A scorer reads the response itself, and needs no answer.
        when answer is null and not (is_wrong and getvariable('has_scorer')) then 'unparsed'
        when is_scored then 'wrong'
    end as verdict,
    case
        when has_failed then 'error'
        when is_undecided then 'undecided'
        when answer is null then 'no_answer'
        when rule in ('vote', 'weighted_vote') then 'voted'
        when not is_branching then 'plain'
        when paraphrases = 0 then 'unverified'
        when keeps_path then 'stable'
        when consistency = 0 then 'unconfirmed'
        when keeps_initial then 'confirmed'
        else 'revised'
    end as outcome,
    if(answer is not null and has_fork, branch, null) as branch,
    if(answer is not null, consistency, null) as consistency,
    if(answer is not null, weight, null) as weight,
    if(answer is not null, confidence, null) as confidence,
    if(is_scored and not has_failed, score, null) as score,
    if(is_scored and not has_failed, scores, null) as scores,
    is_bound,
    paraphrases,
    -- A failed method may have made no call. Of an imported answer, the cost may be unknown.
    coalesce(method_costs.generated_tokens, if(has_failed, 0, null)) as generated_tokens,
    coalesce(method_costs.prompt_tokens, if(has_failed, 0, null)) as prompt_tokens
from answered
left join rule.method_costs using (run_id, question_id, method)
