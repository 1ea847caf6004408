-- One row per run, question and method.
--   answer: The answer that the method chose.
--   generated_tokens: The output tokens that the method would need for this question if run alone, including those that came from ppcv's cache.
--   prompt_tokens: The prompt tokens that the method would send for this question if run alone, before any prefix caching.
--   score: The answer's main score, from 0 to 1. Any other scores are in the view `scores`.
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
