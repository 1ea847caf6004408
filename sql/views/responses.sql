-- One row per run, question, method and whole response. The plain response has the method cot.
--   branch: The response's branch number or, for a sampled response, its sample number.
--   text: The whole response.
--   probability: The geometric mean of the probabilities of the response's generated tokens. Null if there are none, and for runs before ppcv 0.2.
--   judgement: The grader model's reply about this response, for questions of the kind `judged`.
--   score: The response's main score, from 0 to 1.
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
