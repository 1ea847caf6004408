-- One row: how far the two runs cover the same ground.
with both_runs as (
    from store.questions where run_id in (getvariable('base'), getvariable('new'))
),

wordings as (
    select run_id, question_id, list(text order by variant) as texts
    from store.paraphrases
    where run_id in (getvariable('base'), getvariable('new')) and variant is not null
    group by run_id, question_id
),

paths as (
    select run_id, question_id, attempt_id
    from store.calls
    where run_id in (getvariable('base'), getvariable('new')) and stage = 'solve'
),

inputs as (
    select run_id, question_id, wordings.texts, paths.attempt_id
    from both_runs
    left join wordings using (run_id, question_id)
    left join paths using (run_id, question_id)
)

select
    count(*) as shared,
    (select count(*) from both_runs where run_id = getvariable('base')) - count(*) as only_in_base,
    (select count(*) from both_runs where run_id = getvariable('new')) - count(*) as only_in_new,
    count(*) filter (base_gold is null or new_gold is null) as without_gold,
    coalesce(list(pairs.question_id order by ordinal) filter (
        base_gold is distinct from new_gold
    ), []) as other_gold_ids,
    count(*) filter (base.texts != new.texts) as other_paraphrases,
    count(*) filter (base.attempt_id = new.attempt_id) as reused_paths
from pairs
inner join inputs as base
    on base.run_id = getvariable('base') and base.question_id = pairs.base_question_id
inner join inputs as new on new.run_id = getvariable('new') and new.question_id = pairs.question_id
