-- One row per run and outcome that occurs in it.
select
    run_id,
    outcome,
    count(*) as questions,
    count(*) / sum(count(*)) over (partition by run_id) as share,
    avg(confidence) as confidence,
    count(*) filter (is_bound) as bounds
from final_answers
where run_id in $run_ids
group by run_id, outcome
order by run_id, count(*) desc, outcome
