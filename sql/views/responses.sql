-- One row per run, question, method and whole response. The path is the response of method cot.
--   branch: The branch, or for self-consistency the sample's number.
--   text: The whole response.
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
    is_retokenized
from store.responses
