-- One row per run and stage or baseline that called the model, in the order in which they run.
select *
from stage_costs
where run_id in $run_ids and requests + cache_hits > 0
order by
    run_id,
    list_position(['paraphrase', 'solve', 'probe', 'candidates', 'rollout'], stage) nulls last,
    stage
