-- One row per set, reference and distinct question that both finished. A question is known by its
-- content, since an id may be only a row number, and pairs with the first base run that has it.
with keys as (
    select
        run_id,
        question_key,
        min(ordinal) as ordinal,
        arg_min(question_id, ordinal) as question_id
    from asked
    group by run_id, question_key
),

chosen as (
    select
        sets.entry,
        bases.reference,
        question_key,
        new.ordinal,
        sets.run_id,
        new.question_id,
        bases.run_id as base_run_id,
        base.question_id as base_question_id
    from sets
    inner join bases using (entry)
    inner join keys as new on new.run_id = sets.run_id
    inner join keys as base using (question_key)
    where base.run_id = bases.run_id
    qualify row_number() over (partition by entry, reference, question_key order by position) = 1
)

-- A run that is in two references is compared once.
select * from chosen
qualify row_number() over (
    partition by entry, question_key, base_run_id order by reference != 'baseline', reference
) = 1
