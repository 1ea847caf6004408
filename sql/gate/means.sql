-- One row per run, method, distinct question and score, whose `name` is null for the main one. A
-- question's repeats count once, by their mean. A main method that samples has further rows,
-- METHOD:average, with the mean score of its samples.
with chosen as (
    select
        run_id,
        question_id,
        method,
        case when not is_main then name end as name,
        value,
        answer,
        verdict
    from answer_scores
    inner join answers using (run_id, question_id, method)
),

averages as (
    select
        run_id,
        question_id,
        method || ':average' as method,
        avg(coalesce(samples.score, samples.is_correct::double, 0)) as value,
        case when verdict = 'error' then verdict end as verdict
    from chosen
    left join (from samples where not is_wording) as samples using (run_id, question_id, method)
    where name is null
        and (run_id, method) in (select (run_id, method) from samples where not is_wording)
    group by run_id, question_id, chosen.method, chosen.verdict
)

select
    run_id,
    method,
    question_key,
    name,
    avg(value) as score,
    -- Had every failed call given the right answer.
    avg(case when verdict = 'error' then 1 else value end) as best_score,
    arg_max(question_id, [value, -ordinal]) as best_id,
    arg_min(question_id, [value, ordinal]) as worst_id,
    list_sort(list(answer)) as answers,
    count(*) filter (verdict = 'wrong') / count(*) as wrong,
    count(*) filter (verdict = 'unparsed') / count(*) as unparsed,
    count(*) filter (verdict = 'truncated') / count(*) as truncated,
    count(*) filter (verdict = 'refused') / count(*) as refused,
    count(*) filter (verdict = 'error') / count(*) as errors
from (from chosen union all by name from averages)
inner join asked using (run_id, question_id)
group by run_id, method, question_key, name
