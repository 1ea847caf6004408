-- One row per run and distinct question, with its value in the column `by`, if any.
with plain_scores as (select run_id, method, question_key, score from scores where is_plain),

wordings as (
    select run_id, question_id, md5(list(text order by text)::json::varchar) as wordings
    from store.paraphrases
    where variant is not null and run_id in (select run_id from plain_scores)
    group by run_id, question_id
)

select
    run_id,
    question_key,
    arg_min((questions.extra::map(varchar, varchar))[getvariable('by')::varchar], ordinal) as value,
    arg_min(wordings.wordings, ordinal) as wordings,
    avg(plain.generated_tokens) as generated_tokens,
    avg(plain.cost) as cost,
    any_value(plain_scores.score) as accuracy,
    avg(robust.paraphrase_accuracy) as paraphrase_accuracy,
    avg(robust.is_every_correct::double) as every_wording_accuracy,
    avg((len(robust.changed_variants) > 0)::double) as changed_share
from plain_scores
inner join store.questions using (run_id, question_key)
inner join method_answers as plain using (run_id, question_id, method)
left join question_robustness as robust using (run_id, question_id)
left join wordings using (run_id, question_id)
group by run_id, question_key
