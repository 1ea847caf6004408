-- One row per run, question, method and whole response. The plain response has the method cot.
--   branch: The branch, or for a sample its number.
--   text: The whole response.
--   probability: The geometric mean over its generated tokens. Null if there are none, and before release 0.2.
--   judgement: The grader model's reply, for the kind judged.
--   score: Its main score, from 0 to 1.
select
    run_id,
    question_id,
    method,
    branch,
    variant,
    text,
    answer,
    is_correct,
    finish_reason,
    generated_tokens,
    is_retokenized,
    probability,
    judgement,
    coalesce(score, is_correct::double) as score
from store.responses
