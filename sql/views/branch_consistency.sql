-- One row per run, question and branch, with the consistency that sql/rules/branch_scores.sql gave it.
--   token: The token that starts the branch.
--   answer: This branch's answer to the original question.
--   max_consistency: The highest consistency that the branch could have: the count if every skipped rollout had agreed with the branch's answer to the original question.
--   is_winner: True if this branch gave the final answer.
select
    run_id,
    question_id,
    branch_scores.branch,
    candidates.token,
    branch_scores.answer,
    branch_scores.consistency,
    branch_scores.weight / 1e9 as weighted_consistency,
    branch_scores.max_consistency,
    branch_scores.max_consistency > branch_scores.consistency as is_bound,
    branch_scores.branch is not distinct from verdicts.branch as is_winner
from store.branch_scores
inner join store.candidates using (run_id, question_id, method, branch)
inner join store.verdicts using (run_id, question_id, method)
semi join (select * from store.methods where has_grid) as methods using (run_id, method)
