-- One row per run and stage; each baseline counts as a stage.
--   stage: The stage or baseline.
--   requests: Calls that the model computed for this run.
--   cache_hits: Calls answered by a stored attempt.
--   prompt_tokens: Tokens sent in the requests, before any prefix caching.
--   generated_tokens: Tokens generated for the requests. Scoring and top-token calls count none.
--   cached_tokens: Generated tokens that the cache hits saved.
--   seconds: The stage's share of the time the model was busy, split evenly among calls under way.
--   cost: What the requests cost at the run's prices. Null without prices.
--   cached_cost: What the cache hits saved. A method's cost in method_accuracy includes this.
with stages as (
    select run_id, settings, unnest(cost_stages) as stage from store.runs
)

select
    run_id,
    stage,
    count(*) filter (not calls.is_cached) as requests,
    count(*) filter (calls.is_cached) as cache_hits,
    coalesce(sum(calls.prompt_tokens) filter (not calls.is_cached), 0)::bigint as prompt_tokens,
    coalesce(sum(calls.generated_tokens) filter (not calls.is_cached), 0)::bigint
        as generated_tokens,
    coalesce(sum(calls.generated_tokens) filter (calls.is_cached), 0)::bigint as cached_tokens,
    coalesce(sum(calls.seconds) filter (not calls.is_cached), 0) as seconds,
    stats.cost(
        any_value(settings),
        coalesce(sum(calls.prompt_tokens) filter (not calls.is_cached), 0),
        coalesce(sum(calls.generated_tokens) filter (not calls.is_cached), 0)
    ) as cost,
    stats.cost(
        any_value(settings),
        coalesce(sum(calls.prompt_tokens) filter (calls.is_cached), 0),
        coalesce(sum(calls.generated_tokens) filter (calls.is_cached), 0)
    ) as cached_cost
from stages
left join store.calls using (run_id, stage)
group by run_id, stage
