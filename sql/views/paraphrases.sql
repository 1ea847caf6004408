-- One row per run, question and attempt at a paraphrase.
--   attempt: The attempt's number, from 0.
--   variant: 1 to N, or null if the attempt was rejected.
--   text: The paraphrase.
--   source: model, file, or pinned by the suite.
--   similarity: Cosine similarity to the original question.
--   weight: Its share in weighted consistency.
--   rejection: Why it was rejected.
select
    run_id,
    question_id,
    paraphrases.attempt,
    paraphrases.variant,
    paraphrases.text,
    paraphrases.source,
    paraphrases.similarity,
    weights.weight / 1e9 as weight,
    paraphrases.rejection
from store.paraphrases
left join store.weights using (run_id, question_id, variant)
