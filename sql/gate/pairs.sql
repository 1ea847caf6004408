-- One row per pair of runs in `compared` and distinct question that both finished.
select
    base_run,
    new_run,
    base.question_key,
    any_value(new.question_id) as question_id,
    any_value(base.question_id) as base_question_id,
    any_value(new.ordinal) as ordinal,
    any_value(base.gold) as base_gold,
    any_value(new.gold) as new_gold,
    -- Another harness may score a question that has no gold.
    bool_or(base.score is not null and new.score is not null) as is_scored,
    -- The same answer scores otherwise under an edited gold, which says nothing of the model.
    coalesce(bool_or(
        base.gold != new.gold and base.score != new.score
        and base.answers is not distinct from new.answers
    ) filter (base.is_main and new.is_main or base.is_plain and new.is_plain), false) as is_regraded
from compared
inner join scores as base on base.run_id = base_run
inner join scores as new on new.run_id = new_run and new.question_key = base.question_key
group by base_run, new_run, base.question_key
