-- One row per shared question that has a gold in both runs, and method that both ran.
select
    pairs.*,
    base.method,
    base.answer as base_answer,
    new.answer as new_answer,
    base.verdict as base_verdict,
    new.verdict as new_verdict,
    base.is_correct as was_correct,
    new.is_correct,
    base.branch as base_branch,
    new.branch as new_branch
from pairs
inner join store.verdicts as base
    on base.run_id = getvariable('base') and base.question_id = pairs.base_question_id
inner join store.verdicts as new
    on
        new.run_id = getvariable('new')
        and new.question_id = pairs.question_id
        and new.method = base.method
where base.is_correct is not null and new.is_correct is not null
