-- One row per run and stage. Each method other than cot and ppcv counts as a stage. A total is null if any part of it is unknown.
--   stage: The stage or method.
--   requests: How many calls were sent to the model, not counting cache hits.
--   cache_hits: How many calls were answered from ppcv's cache.
--   prompt_tokens: The prompt tokens sent to the model, before any prefix caching. Hits in ppcv's cache are not counted.
--   generated_tokens: The tokens that the model generated, not counting cache hits. Calls that only ask for probabilities count as 0.
--   cached_tokens: The output tokens that came from ppcv's cache, and so were not generated again.
--   seconds: How long the model was busy with this stage. Time during which calls overlap is split evenly among them.
--   cost: What the calls sent to the model cost, at the run's prices. Null if the run set no prices.
--   cached_cost: What the cache hits would have cost if sent to the model. method_accuracy.cost includes this amount.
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
