-- One row per outcome that occurs in the run.
select
    outcome,
    count(*) as questions,
    count(*) / sum(count(*)) over () as share,
    avg(confidence) as confidence,
    count(*) filter (is_bound) as bounds
from final_answers
where run_id = $run_id
group by outcome
order by count(*) desc, outcome
