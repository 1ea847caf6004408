-- One row: how far the two runs cover the same ground, in distinct questions.
with wordings as (
    select run_id, question_id, list(text order by variant) as texts
    from store.paraphrases
    where run_id in (getvariable('base'), getvariable('new')) and variant is not null
    group by run_id, question_id
),

paths as (
    select run_id, question_id, min(attempt_id) as attempt_id, bool_and(is_cached) as is_cached
    from store.calls
    where run_id in (getvariable('base'), getvariable('new')) and stage = 'solve'
    group by run_id, question_id
),

inputs as (
    select run_id, question_id, model_id, texts, attempt_id, is_cached
    from store.questions
    inner join store.runs using (run_id)
    left join wordings using (run_id, question_id)
    left join paths using (run_id, question_id)
    where run_id in (getvariable('base'), getvariable('new'))
),

sizes as (
    select
        count(distinct question_key) filter (run_id = getvariable('base')) as in_base,
        count(distinct question_key) filter (run_id = getvariable('new')) as in_new
    from scores
)

select
    count(*) as shared,
    (select in_base from sizes) - count(*) as only_in_base,
    (select in_new from sizes) - count(*) as only_in_new,
    count(*) filter (not is_scored) as without_gold,
    count(*) filter (is_regraded) as regraded,
    coalesce(list(pairs.question_id order by ordinal) filter (
        base_gold is distinct from new_gold
    ), []) as other_gold_ids,
    count(*) filter (base.texts != new.texts) as other_paraphrases,
    -- A cache that takes two servers for one model answers for the second without asking it.
    count(*) filter (
        base.run_id = new.run_id
        or base.attempt_id = new.attempt_id
        or (new.is_cached and base.model_id = new.model_id)
    ) as reused_paths
from pairs
inner join inputs as base
    on base.run_id = getvariable('base') and base.question_id = pairs.base_question_id
inner join inputs as new on new.run_id = getvariable('new') and new.question_id = pairs.question_id
