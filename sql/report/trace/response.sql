-- One row per run and question: the plain response, with its length and how long it took.
with timed as (
    select run_id, question_id, sum(latency) as latency, sum(retries)::bigint as retries
    from calls
    where run_id in $run_ids and stage = 'solve'
    group by run_id, question_id
)

select run_id, question_id, text, finish_reason, generated_tokens, latency, retries
from responses
inner join methods using (run_id, method)
anti join shared.switched_off using (run_id, method)
left join timed using (run_id, question_id)
where run_id in $run_ids and question_id in (select unnest($question_ids)) and is_plain and branch = 0
order by run_id, question_id
