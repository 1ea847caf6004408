-- One row per run, question and method: its answer, its scores, and its effect on plain decoding's.
with named as (
    select run_id, question_id, method, list({'name': name, 'value': value} order by not is_main, name) as scores
    from scores
    where run_id in $run_ids
    group by run_id, question_id, method
)

select
    run_id,
    question_id,
    method,
    answer,
    verdict,
    is_correct,
    coalesce(named.scores, []) as scores,
    case
        when is_correct and not bool_or(is_correct) filter (is_plain) over same_question then 'helped'
        when not is_correct and bool_or(is_correct) filter (is_plain) over same_question then 'hurt'
    end as effect
from method_answers
inner join methods using (run_id, method)
left join named using (run_id, question_id, method)
anti join shared.switched_off using (run_id, method)
where run_id in $run_ids
window same_question as (partition by run_id, question_id)
