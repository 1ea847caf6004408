-- One row per pair of questions: whether its two sides were scored alike. Options in another order
-- have other letters, which is no change of gold. A harness's own scores are taken as they are.
select
    question_pairs.*,
    base.gold as base_gold,
    new.gold as new_gold,
    base.grading as base_grading,
    new.grading as new_grading,
    base.grading != new.grading as has_other_grading,
    base.gold is distinct from new.gold and base.choices is not distinct from new.choices
        as has_other_gold,
    not (base.is_imported or new.is_imported) and base.choices is not distinct from new.choices
        as may_rescore,
    -- A few responses that a scorer fails on are left out. More, or any by a harness, spoil the set.
    has_other_grading and (
        not may_rescore
        or avg(has_other_grading::double)
            over (partition by entry, reference) > 1 - getvariable('nearly_all')
    ) as is_incomparable,
    new.passage
from question_pairs
inner join asked as new using (run_id, question_id)
inner join asked as base on base.run_id = base_run_id and base.question_id = base_question_id
