-- One row per run, question and attempt at a paraphrase.
--   attempt: The attempt's number, from 0.
--   variant: 1 to N, or null if the attempt was rejected.
--   text: The paraphrase.
--   source: model, file, or pinned (written on an earlier run of the suite).
--   similarity: Cosine similarity to the original question.
--   weight: Its share in weighted consistency.
--   rejection: Why it was rejected.
--   flag: What the checks found wrong with it. One from your file, or a pinned one, may be used despite a flag.
--   score: How sure the paraphrase checker is that the meaning is kept, from 0 to 1. Null if no model checked it.
select
    run_id,
    question_id,
    paraphrases.attempt,
    paraphrases.variant,
    paraphrases.text,
    paraphrases.source,
    paraphrases.similarity,
    weights.weight / 1e9 as weight,
    paraphrases.rejection,
    paraphrases.flag,
    paraphrases.score
from store.paraphrases
left join store.weights using (run_id, question_id, variant)
