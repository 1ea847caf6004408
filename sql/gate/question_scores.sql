-- One row per run, method and distinct question. A question is known by its text and options, since
-- an id may be only a row number, so runs pair on question_key. Its repeats count once, by their mean.
-- A main method that samples has further rows, NAME:average, with the share of right samples.
with answers as (
    select
        run_id,
        question_id,
        method,
        answer,
        verdict,
        is_plain,
        is_main,
        budget,
        score
    from method_answers
    inner join methods using (run_id, method)
),

averages as (
    select
        run_id,
        question_id,
        method || ':average' as method,
        case when answers.verdict = 'error' then 'error' end as verdict,
        false as is_plain,
        false as is_main,
        true as is_average,
        avg((responses.is_correct is true)::double) filter (answers.score is not null) as score
    from answers
    left join store.responses using (run_id, question_id, method)
    where is_main and budget = 'samples'
    group by run_id, question_id, answers.method, answers.verdict
)

select
    run_id,
    method,
    question_key,
    is_plain,
    is_main,
    is_average,
    arg_min(question_id, ordinal) as question_id,
    min(ordinal) as ordinal,
    arg_min(gold, ordinal) as gold,
    count(*) as repeats,
    avg(score) as score,
    -- Had every failed call given the right answer.
    avg(case when verdict = 'error' then 1 else score end) filter (score is not null) as best_score,
    arg_max(question_id, [score, -ordinal]) as best_id,
    arg_min(question_id, [score, ordinal]) as worst_id,
    list_sort(list(answer)) as answers,
    count(*) filter (verdict = 'wrong') / count(*) as wrong,
    count(*) filter (verdict = 'unparsed') / count(*) as unparsed,
    count(*) filter (verdict = 'truncated') / count(*) as truncated,
    count(*) filter (verdict = 'refused') / count(*) as refused,
    count(*) filter (verdict = 'error') / count(*) as errors
from (select *, false as is_average from answers union all by name select * from averages)
inner join store.questions using (run_id, question_id)
group by run_id, method, question_key, is_plain, is_main, is_average
