-- One row per run, question and method.
--   answer: The answer that the method chose.
--   generated_tokens: What the method would generate alone, cached or not.
--   prompt_tokens: What the method would send alone, before any prefix caching.
--   score: 1 if correct and 0 if not, or the mean of the scores in another harness's log.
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
