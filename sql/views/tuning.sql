-- One row per complete run with a full search, smaller K, number of verifying paraphrases and lambda.
--   top_k: Branches kept at each critical position.
--   paraphrases: The first so many paraphrases verify; the critical token stays as it was found.
--   weight_lambda: 0 turns the weights off.
--   questions: Questions that have a gold answer.
--   accuracy: The accuracy with these settings.
--   generated_tokens: The run's paraphrases and paths, and the rollouts of this smaller grid.
with options as (
    select
        runs.run_id,
        top_ks.top_k,
        counts.paraphrases,
        lambdas.weight_lambda,
        (settings ->> 'tie_weights') = 'authors' as is_authors
    from store.runs,
        unnest(range(1, (settings ->> 'top_k')::integer + 1)) as top_ks (top_k),
        unnest(range(1, coalesce((settings ->> 'paraphrases')::integer, 4) + 1))
            as counts (paraphrases),
        unnest(list_distinct([0, 1, 2, 4, 8, (settings ->> 'weight_lambda')::double]))
            as lambdas (weight_lambda)
    where
        runs.status = 'complete'
        and (settings ->> 'method') = 'ppcv'
        and (settings ->> 'search') = 'full'
        and (settings ->> 'question_budget') is null
),

-- The softmax's denominator is the same for all of a question's branches, so it is left out.
branches as (
    select
        options.*,
        responses.question_id,
        responses.branch,
        bool_or(responses.variant = 0 and responses.answer is not null) as has_answer,
        bool_or(responses.variant = 0 and responses.is_correct) as is_correct,
        count(*) filter (responses.variant > 0 and responses.agrees) as consistency,
        coalesce(
            sum(round(1e12 * stats.tie_score(similarity, options.weight_lambda, is_authors)))
            filter (responses.variant > 0 and responses.agrees),
            0
        ) as weight,
        sum(responses.generated_tokens) as generated_tokens
    from store.responses
    inner join store.candidates using (run_id, question_id, method, branch)
    left join store.paraphrases as rewordings using (run_id, question_id, variant)
    inner join options using (run_id)
    where
        responses.method = 'ppcv'
        and candidates.rank < options.top_k
        and responses.variant <= options.paraphrases
    group by all
),

winners as (
    select
        run_id,
        top_k,
        paraphrases,
        weight_lambda,
        question_id,
        first(is_correct order by has_answer desc, stats.standing(consistency, weight, branch) desc)
            as is_correct,
        sum(generated_tokens) as generated_tokens
    from branches
    group by run_id, top_k, paraphrases, weight_lambda, question_id
),

before_rollouts as (
    select run_id, question_id, sum(generated_tokens) as generated_tokens
    from store.calls
    where stage in ('paraphrase', 'solve')
    group by run_id, question_id
)

select
    run_id,
    top_k,
    paraphrases,
    weight_lambda,
    count(plain.is_correct) as questions,
    avg(coalesce(winners.is_correct, plain.is_correct)::integer)
    filter (plain.is_correct is not null) as accuracy,
    sum(before_rollouts.generated_tokens + coalesce(winners.generated_tokens, 0))::bigint
        as generated_tokens
from options
inner join (select run_id, question_id, is_correct from store.verdicts where method = 'cot') as plain
    using (run_id)
inner join before_rollouts using (run_id, question_id)
left join winners using (run_id, top_k, paraphrases, weight_lambda, question_id)
group by run_id, top_k, paraphrases, weight_lambda
