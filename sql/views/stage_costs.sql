-- One row per run and stage; each method besides cot and ppcv counts as a stage. A total with an unknown part is null.
--   stage: The stage or method.
--   requests: Calls that the model computed for this run.
--   cache_hits: Calls answered from the cache.
--   prompt_tokens: Tokens sent in the requests, before any prefix caching.
--   generated_tokens: Tokens generated for the requests. Scoring and top-token calls count none.
--   cached_tokens: Generated tokens that the cache hits saved.
--   seconds: The stage's share of the time the model was busy, split evenly among calls under way.
--   cost: What the requests cost at the run's prices. Null without prices.
--   cached_cost: What the cache hits saved. A method's cost in method_accuracy includes this.
with stages as (
    select run_id, settings, unnest(cost_stages) as stage from store.runs
),

totals as (
    select
        run_id,
        stage,
        is_cached,
        count(*) as calls,
        stats.total(prompt_tokens) as prompt_tokens,
        stats.total(generated_tokens) as generated_tokens,
        sum(seconds) as seconds
    from store.calls
    group by run_id, stage, is_cached
),

counted as (
    select
        run_id,
        stage,
        settings,
        coalesce(made.calls, 0) as requests,
        coalesce(cached.calls, 0) as cache_hits,
        case when requests = 0 then 0 else made.prompt_tokens end as prompt_tokens,
        case when requests = 0 then 0 else made.generated_tokens end as generated_tokens,
        case when cache_hits = 0 then 0 else cached.prompt_tokens end as cached_prompt_tokens,
        case when cache_hits = 0 then 0 else cached.generated_tokens end as cached_tokens,
        coalesce(made.seconds, 0) as seconds
    from stages
    left join (from totals where not is_cached) as made using (run_id, stage)
    left join (from totals where is_cached) as cached using (run_id, stage)
)

select
    * exclude (settings, cached_prompt_tokens),
    stats.cost(settings, prompt_tokens, generated_tokens) as cost,
    stats.cost(settings, cached_prompt_tokens, cached_tokens) as cached_cost
from counted
