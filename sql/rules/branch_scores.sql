-- One row per run, question, method and branch. Consistency counts the paraphrases whose answer
-- equals variant 0's on that branch; the maxima also count those that were not rolled out.
with originals as (
    select
        candidates.run_id,
        candidates.question_id,
        candidates.method,
        candidates.branch,
        responses.answer,
        responses.answer is not null or responses.variant is null as can_win
    from store.candidates
    left join (select * from store.responses where variant = 0) as responses
        using (run_id, question_id, method, branch)
),

cells as (
    select
        originals.*,
        weights.weight as variant_weight,
        coalesce(responses.agrees, false) as agrees,
        originals.can_win and coalesce(responses.agrees, true) as may_agree
    from originals
    inner join store.weights using (run_id, question_id)
    left join store.responses using (run_id, question_id, method, branch, variant)
)

select
    run_id,
    question_id,
    method,
    branch,
    answer,
    can_win,
    count(*) filter (agrees) as consistency,
    coalesce(sum(variant_weight) filter (agrees), 0)::bigint as weight,
    count(*) filter (may_agree) as max_consistency,
    coalesce(sum(variant_weight) filter (may_agree), 0)::bigint as max_weight
from cells
group by run_id, question_id, method, branch, answer, can_win
