/* What did each run generate, and what did the cache save it? */
select
    run_id,
    tag,
    sum(generated_tokens)::bigint as generated,
    sum(cached_tokens)::bigint as reused,
    sum(seconds) as model_seconds
from runs
inner join stage_costs using (run_id)
group by run_id, tag, started_at, run_number
order by run_number desc
