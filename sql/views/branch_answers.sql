-- One row per rollout that was generated: a run, question, branch and variant (a wording of the question).
--   token: The token that starts the branch.
--   text: The whole response, including the start taken from the plain response.
--   agrees: True if this answer equals the same branch's answer to the original question.
select
    run_id,
    question_id,
    branch,
    responses.variant,
    candidates.position,
    candidates.token,
    responses.text,
    responses.answer,
    responses.agrees,
    responses.is_correct,
    responses.finish_reason,
    responses.generated_tokens,
    responses.is_retokenized
from store.responses
inner join store.candidates using (run_id, question_id, method, branch)
semi join (select * from store.methods where has_grid) as methods using (run_id, method)
