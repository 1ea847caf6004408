-- One row per method and question that is correct in only one run. The branch columns give the
-- token that PPCV's winning branch starts with, which explains a flip on an unchanged path.
select
    scored.question_id,
    scored.base_question_id,
    scored.method,
    if(scored.is_correct, 'fixed', 'broken') as flip,
    scored.question,
    scored.base_gold,
    scored.new_gold,
    scored.base_answer,
    scored.new_answer,
    scored.base_verdict,
    scored.new_verdict,
    partings.* exclude (question_id),
    base.position as base_branch_position,
    base.token as base_branch_token,
    base.probability as base_branch_probability,
    new.position as new_branch_position,
    new.token as new_branch_token,
    new.probability as new_branch_probability
from scored
left join partings using (question_id)
left join (from store.candidates where run_id = getvariable('base')) as base
    on
        base.question_id = scored.base_question_id
        and base.method = scored.method
        and base.branch = scored.base_branch
left join (from store.candidates where run_id = getvariable('new')) as new
    on
        new.question_id = scored.question_id
        and new.method = scored.method
        and new.branch = scored.new_branch
where scored.was_correct != scored.is_correct
order by flip, scored.ordinal, scored.method
