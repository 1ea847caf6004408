-- One row per run, question, branch and variant (a wording of the question), including rollouts that were skipped.
--   is_skipped: True if PPCV's search skipped this rollout, so its answer is unknown.
--   token: The token that starts the branch.
--   agrees: True if this answer equals the same branch's answer to the original question.
with variants as (
    select run_id, question_id, variant from store.weights
    union all
    select run_id, question_id, 0 as variant from store.questions
)

select
    run_id,
    question_id,
    branch,
    variant,
    candidates.token,
    responses.text is null as is_skipped,
    responses.answer,
    responses.agrees
from store.candidates
inner join variants using (run_id, question_id)
left join store.responses using (run_id, question_id, method, branch, variant)
anti join (select * from store.methods where not has_grid) as others using (run_id, method)
