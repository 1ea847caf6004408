-- One row per complete run with a full search, smaller K, number of verifying paraphrases and lambda.
--   top_k: Branches kept at each critical position.
--   paraphrases: How many paraphrases count towards consistency. The critical token stays the same.
--   weight_lambda: 0 turns the weights off.
--   questions: Questions that have a gold answer.
--   accuracy: The accuracy with these settings.
--   generated_tokens: The run's paraphrases and plain responses, and the rollouts of this smaller grid.
with options as (
    select *, unnest(range(1, greatest_top_k + 1)) as top_k from shared.tunings
),

winners as (
    select
        run_id,
        question_id,
        top_k,
        paraphrases,
        weight_lambda,
        first(is_correct order by answer is null, stats.standing(consistency, weight, branch) desc)
            as is_correct,
        sum(generated_tokens) as generated_tokens
    from shared.consistencies
    inner join options using (run_id, method, paraphrases, weight_lambda)
    where rank < top_k
    group by run_id, question_id, top_k, paraphrases, weight_lambda
),

before_rollouts as (
    select run_id, question_id, sum(generated_tokens) as generated_tokens
    from store.calls
    where stage in ('paraphrase', 'solve')
    group by run_id, question_id
)

-- A question with no fork keeps its path.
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
inner join (select run_id, question_id, is_correct from shared.plain_verdicts) as plain using (run_id)
inner join before_rollouts using (run_id, question_id)
left join winners using (run_id, top_k, paraphrases, weight_lambda, question_id)
group by run_id, top_k, paraphrases, weight_lambda
