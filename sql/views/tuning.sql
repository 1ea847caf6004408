-- One row per run and combination of top_k, paraphrases and weight_lambda: the accuracy and tokens that PPCV would have had with those settings. Only for complete runs with --search full.
--   top_k: How many branches are tried at each critical token, from 1 up to the run's own top_k.
--   paraphrases: How many paraphrases count towards consistency. The critical token is still the one that the run found with all of them.
--   weight_lambda: How much more a less similar paraphrase counts, when branches tie. At 0, all paraphrases count equally.
--   questions: How many questions were scored.
--   accuracy: The accuracy that PPCV would have had with these settings.
--   generated_tokens: The output tokens of the rollouts that these settings need, plus those of all the run's paraphrases and plain responses.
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
