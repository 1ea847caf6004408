-- One row per run, question, way of verifying and paraphrase that it uses. A run's own way has no
-- `paraphrases` or `weight_lambda`; the others are those that the view `tuning` tries. They leave
-- out the softmax's denominator, which is the same for all of a question's branches.
select run_id, question_id, null::bigint as paraphrases, null::double as weight_lambda, variant, weight
from store.weights
union all
select
    run_id,
    question_id,
    tunings.paraphrases,
    weight_lambda,
    variant,
    round(1e12 * stats.tie_score(similarity, weight_lambda, is_authors))::hugeint
from store.paraphrases as rewordings
inner join shared.tunings using (run_id)
where variant <= tunings.paraphrases
