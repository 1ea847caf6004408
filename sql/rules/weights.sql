-- One row per run, question and usable paraphrase: softmax(-lambda * similarity).
-- Weights are billionths, so that equal sums tie exactly.
with scored as (
    select
        paraphrases.run_id,
        paraphrases.question_id,
        paraphrases.variant,
        stats.tie_score(
            paraphrases.similarity, getvariable('weight_lambda')::double, getvariable('is_authors')
        ) as score
    from store.paraphrases
    where paraphrases.variant is not null
)

select
    run_id,
    question_id,
    variant,
    round(1e9 * score / sum(score order by variant) over question)::bigint as weight
from scored
window question as (partition by run_id, question_id)
