-- One row per run in $run_ids and finished question, with its value in the column $by, if any.
-- A question is known by its text and options, and repeats of one text by their order.
with wordings as (
    select run_id, question_id, md5(list(text order by text)::json::varchar) as wordings
    from store.paraphrases
    where variant is not null and list_contains($run_ids, run_id)
    group by run_id, question_id
)

select
    run_id,
    runs.dataset,
    (questions.extra::map(varchar, varchar))[$by::varchar] as value,
    questions.question_key,
    row_number() over (partition by run_id, questions.question_key order by ordinal) as repeat,
    questions.gold,
    wordings.wordings,
    plain.generated_tokens,
    stats.cost(runs.settings, plain.prompt_tokens, plain.generated_tokens) as cost,
    plain.is_correct::double as accuracy,
    robust.paraphrase_accuracy,
    robust.is_every_correct::double as every_wording_accuracy,
    (len(robust.changed_variants) > 0)::double as changed_share
from store.questions
inner join store.runs using (run_id)
left join (select * from store.verdicts where method = 'cot') as plain using (run_id, question_id)
left join question_robustness as robust using (run_id, question_id)
left join wordings using (run_id, question_id)
where list_contains($run_ids, run_id)
