-- One row per run of $run_ids and distinct question, with its value in the column $by, if any.
-- Accuracy, tokens and cost are those of plain decoding, or with method_ those of the run's method.
with answers as (
    select *
    from method_answers
    inner join methods using (run_id, method)
    anti join shared.switched_off using (run_id, method)
    where run_id in $run_ids
),

wordings as (
    select run_id, question_id, md5(list(text order by text)::json::varchar) as wordings
    from store.paraphrases
    where variant is not null and run_id in $run_ids
    group by run_id, question_id
)

select
    run_id,
    dataset,
    question_key,
    main.method,
    main.is_plain,
    arg_min((questions.extra::map(varchar, varchar))[$by::varchar], ordinal) as value,
    arg_min(gold, ordinal) as gold,
    arg_min(wordings.wordings, ordinal) as wordings,
    avg(plain.generated_tokens) as generated_tokens,
    avg(plain.cost) as cost,
    avg(plain.score) as accuracy,
    avg(main.generated_tokens) as method_tokens,
    avg(main.cost) as method_cost,
    avg(main.score) as method_accuracy,
    avg(robust.paraphrase_accuracy) as paraphrase_accuracy,
    avg(robust.is_every_correct::double) as every_wording_accuracy,
    avg((len(robust.changed_variants) > 0)::double) as changed_share
from store.questions
inner join (select run_id, dataset from store.runs) using (run_id)
inner join (from answers where is_main) as main using (run_id, question_id)
left join (from answers where is_plain) as plain using (run_id, question_id)
left join question_robustness as robust using (run_id, question_id)
left join wordings using (run_id, question_id)
group by run_id, dataset, question_key, main.method, main.is_plain
