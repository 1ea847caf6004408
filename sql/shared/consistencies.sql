-- One row per run, question, method, branch and way of verifying. Consistency counts the paraphrases
-- whose answer equals variant 0's on that branch; the maxima also count those not rolled out.
with originals as (
    select
        candidates.run_id,
        candidates.question_id,
        candidates.method,
        candidates.branch,
        candidates.rank,
        responses.answer,
        responses.is_correct,
        responses.generated_tokens as own_tokens,
        responses.answer is not null or responses.variant is null as can_win
    from store.candidates
    left join (select * from store.responses where variant = 0) as responses
        using (run_id, question_id, method, branch)
),

cells as (
    select
        originals.*,
        weightings.paraphrases,
        weightings.weight_lambda,
        weightings.weight as variant_weight,
        responses.generated_tokens,
        coalesce(responses.agrees, false) as agrees,
        originals.can_win and coalesce(responses.agrees, true) as may_agree
    from originals
    inner join shared.weightings using (run_id, question_id)
    left join store.responses using (run_id, question_id, method, branch, variant)
)

select
    run_id,
    question_id,
    method,
    branch,
    paraphrases,
    weight_lambda,
    rank,
    answer,
    is_correct,
    can_win,
    count(*) filter (agrees) as consistency,
    coalesce(sum(variant_weight) filter (agrees), 0) as weight,
    count(*) filter (may_agree) as max_consistency,
    coalesce(sum(variant_weight) filter (may_agree), 0) as max_weight,
    own_tokens + sum(generated_tokens) as generated_tokens
from cells
group by
    run_id, question_id, method, branch, paraphrases, weight_lambda, rank, answer, is_correct,
    can_win, own_tokens
