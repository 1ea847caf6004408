-- One row per run, question and attempt at a paraphrase.
--   attempt: The attempt's number, from 0.
--   variant: The paraphrase's number, from 1. Null if the attempt was rejected.
--   text: The paraphrase.
--   source: Where the paraphrase came from: model, file (your question file) or pinned (written in an earlier run of the suite, and reused).
--   similarity: Cosine similarity to the original question.
--   weight: The paraphrase's weight in weighted_consistency. A question's weights sum to 1.
--   rejection: Why the paraphrase was rejected. Null if it was kept.
--   flag: What ppcv's checks found wrong with the paraphrase. A flagged paraphrase may still be used if its source is file or pinned.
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
