-- One row per run, method and distinct question that is scored: its repeats count once, by their
-- mean. The gain is over plain decoding.
select
    run_id,
    own.method,
    questions.question_key,
    avg(coalesce(own.score, own.is_correct::double)) as score,
    avg(coalesce(own.score, own.is_correct::double) - plain.mean_score) as gain
from store.verdicts as own
inner join shared.plain_verdicts as plain using (run_id, question_id)
inner join store.questions using (run_id, question_id)
where own.is_correct is not null
group by run_id, own.method, questions.question_key
