-- One row per run, question and method.
--   answer: The answer that the method chose.
--   generated_tokens: What the method would generate alone, cached or not.
--   prompt_tokens: What the method would send alone, before any prefix caching.
--   score: The main score, from 0 to 1. The view scores has the others.
select
    run_id,
    question_id,
    method,
    answer,
    is_correct,
    verdict,
    generated_tokens,
    prompt_tokens,
    stats.cost(runs.settings, prompt_tokens, generated_tokens) as cost,
    coalesce(score, is_correct::double) as score
from store.verdicts
inner join store.runs using (run_id)
