-- One row per question that both runs finished. A question is known by its text and options,
-- since an id may be only a row number. Repeats of one text pair by id, then in order.
with base as (select * from store.questions where run_id = getvariable('base')),

new as (select * from store.questions where run_id = getvariable('new')),

same_id as (
    select question_id, question_key from base inner join new using (question_id, question_key)
),

places as (
    select
        both_runs.*,
        same_id.question_id as shared_id,
        row_number() over (
            partition by side, both_runs.question_key, same_id.question_id order by ordinal
        ) as repeat
    from (select 'base' as side, * from base union all select 'new' as side, * from new) as both_runs
    left join same_id using (question_id, question_key)
)

select
    after.question_id,
    before.question_id as base_question_id,
    after.ordinal,
    after.question,
    before.gold as base_gold,
    after.gold as new_gold
from places as before
inner join places as after
    on
        before.question_key = after.question_key
        and before.shared_id is not distinct from after.shared_id
        and before.repeat = after.repeat
where before.side = 'base' and after.side = 'new'
