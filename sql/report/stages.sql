-- One row per stage or baseline that called the model, in the order in which they run.
select *
from stage_costs
where run_id = $run_id and requests + cache_hits > 0
order by
    list_position(['paraphrase', 'solve', 'probe', 'candidates', 'rollout'], stage) nulls last,
    stage
