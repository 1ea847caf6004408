-- One row per set and question that both its run and its baseline answered in the same paraphrases:
-- the gain as the question was first worded, and the mean gain over those paraphrases.
with wordings as (
    select
        run_id,
        question_id,
        coalesce(text, '') as text,
        avg(coalesce(samples.score, is_correct::double)) as score
    from samples
    left join store.paraphrases using (run_id, question_id, variant)
    semi join (from asked where error is null) using (run_id, question_id)
    where is_wording and (variant = 0 or text is not null)
    group by all
),

answered as materialized (
    select entry, question_key, base_run_id, base_question_id, text, score
    from gradings
    inner join wordings using (run_id, question_id)
    where reference = 'baseline' and not has_other_gold
)

select
    entry,
    question_key,
    avg(new.score - base.score) filter (new.text = '') as as_written,
    avg(new.score - base.score) filter (new.text != '') as reworded
from answered as new
inner join wordings as base
    on (base.run_id, base.question_id, base.text) = (base_run_id, base_question_id, new.text)
group by entry, question_key
having as_written + reworded is not null
