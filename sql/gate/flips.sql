-- One row per pair of methods and question whose score moved. The branch columns give the token
-- that a winning branch starts with, which explains a flip on an unchanged path.
select
    scored.question_id,
    scored.base_question_id,
    scored.method,
    scored.base_method,
    scored.is_plain,
    scored.is_gated,
    case when change > 0 then 'fixed' when change < 0 then 'broken' else 'other gold' end as flip,
    questions.question,
    pairs.base_gold,
    pairs.new_gold,
    base.answer as base_answer,
    new.answer as new_answer,
    base.verdict as base_verdict,
    new.verdict as new_verdict,
    scored.base_score,
    scored.new_score,
    partings.* exclude (question_id),
    base_branch.position as base_branch_position,
    base_branch.token as base_branch_token,
    base_branch.probability as base_branch_probability,
    new_branch.position as new_branch_position,
    new_branch.token as new_branch_token,
    new_branch.probability as new_branch_probability
from scored
inner join pairs using (question_key)
inner join (from store.questions where run_id = getvariable('new')) as questions
    on questions.question_id = scored.question_id
inner join (from store.verdicts where run_id = getvariable('base')) as base
    on base.question_id = scored.base_question_id and base.method = scored.base_method
inner join (from store.verdicts where run_id = getvariable('new')) as new
    on new.question_id = scored.question_id and new.method = scored.method
left join partings on partings.question_id = scored.question_id
left join store.candidates as base_branch
    on
        (base_branch.run_id, base_branch.question_id, base_branch.method, base_branch.branch)
        = (base.run_id, base.question_id, base.method, base.branch)
left join store.candidates as new_branch
    on
        (new_branch.run_id, new_branch.question_id, new_branch.method, new_branch.branch)
        = (new.run_id, new.question_id, new.method, new.branch)
where round(scored.new_score - scored.base_score, 9) != 0
order by flip, pairs.ordinal, scored.method
