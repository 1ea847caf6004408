-- One row per row of moved, with its answers and where the two responses part. The branch columns
-- give the token that a winning branch starts with, which explains a flip on an unchanged path.
select
    moved.question_id,
    moved.base_question_id,
    moved.method,
    moved.base_method,
    moved.is_plain,
    moved.is_gated,
    moved.flip,
    questions.question,
    moved.base_gold,
    moved.new_gold,
    base.answer as base_answer,
    new.answer as new_answer,
    base.verdict as base_verdict,
    new.verdict as new_verdict,
    moved.base_value as base_score,
    moved.new_value as new_score,
    partings.* exclude (pair),
    base_branch.position as base_branch_position,
    base_branch.token as base_branch_token,
    base_branch.probability as base_branch_probability,
    new_branch.position as new_branch_position,
    new_branch.token as new_branch_token,
    new_branch.probability as new_branch_probability,
    moved.name as score_name,
    moved.entry,
    moved.run_id,
    moved.base_run_id
from moved
inner join store.questions using (run_id, question_id)
inner join answers as new using (run_id, question_id, method)
inner join answers as base
    on (base.run_id, base.question_id, base.method)
        = (moved.base_run_id, moved.base_question_id, moved.base_method)
left join partings on partings.pair = (moved.entry, moved.question_id)
left join store.candidates as base_branch
    on
        (base_branch.run_id, base_branch.question_id, base_branch.method, base_branch.branch)
        = (base.run_id, base.question_id, base.method, base.branch)
left join store.candidates as new_branch
    on
        (new_branch.run_id, new_branch.question_id, new_branch.method, new_branch.branch)
        = (new.run_id, new.question_id, new.method, new.branch)
order by moved.entry, flip, place, moved.ordinal, moved.method, moved.name nulls first
