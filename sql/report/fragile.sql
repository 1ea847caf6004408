-- For each run, the ten questions whose answer most paraphrases change, each with one paraphrase that does.
-- Those that were right as first worded come first, and of a question's paraphrases the closest.
with wordings as (
    select responses.*
    from responses
    semi join shared.wording_methods using (run_id, method)
    where run_id in $run_ids
),

closest as (
    select
        run_id,
        question_id,
        questions.question,
        questions.gold,
        robust.paraphrases,
        len(robust.changed_variants) as changed,
        originals.answer as original_answer,
        paraphrases.text as paraphrase,
        wordings.answer,
        robust.is_original_correct,
        ordinal
    from question_robustness as robust
    inner join store.questions using (run_id, question_id)
    inner join wordings using (run_id, question_id)
    inner join store.paraphrases using (run_id, question_id, variant)
    inner join (select * from wordings where variant = 0) as originals using (run_id, question_id)
    where list_contains(robust.changed_variants, wordings.variant)
    qualify row_number() over (
        partition by run_id, question_id
        order by wordings.answer is null, paraphrases.similarity desc, wordings.variant
    ) = 1
)

select
    *,
    row_number() over (
        partition by run_id order by is_original_correct desc, changed / paraphrases desc, changed desc, ordinal
    ) as place
from closest
qualify place <= 10
order by run_id, place
