-- One row per run, question and method, with what a grader model said of a response with its answer.
with judged as (
    select run_id, question_id, method, answer, arg_min(judgement, [variant, branch]) as judgement
    from responses
    where run_id in $run_ids and judgement is not null
    group by run_id, question_id, method, answer
)

select
    run_id,
    question_id,
    method,
    rule,
    is_plain,
    is_main,
    has_grid,
    answer,
    verdict,
    score,
    judgement,
    nullif(prompt_tokens + generated_tokens, 0) as tokens
from method_answers
inner join methods using (run_id, method)
anti join shared.switched_off using (run_id, method)
left join judged using (run_id, question_id, method, answer)
where run_id in $run_ids and question_id in (select unnest($question_ids))
order by run_id, question_id, method
