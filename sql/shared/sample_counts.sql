-- One row per run that samples and question that is scored: its samples, and how many are correct.
-- Methods that sample the question as written draw the same samples, so one stands for all. One
-- that stops early would favour the questions that it found easy.
with samplers as (
    select run_id, min(method) as method
    from store.methods
    where budget = 'samples' and len(stages) = 0 and not stops_early
    group by run_id
)

select
    run_id,
    question_id,
    questions.question_key,
    count(responses.branch) as samples,
    count(*) filter (responses.is_correct) as correct,
    correct / greatest(samples, 1) as score
from store.verdicts
inner join samplers using (run_id, method)
inner join store.questions using (run_id, question_id)
left join store.responses using (run_id, question_id, method)
where verdicts.is_correct is not null
group by run_id, question_id, questions.question_key
