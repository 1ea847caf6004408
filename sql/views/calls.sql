-- One row per run, question and call to a model, computed or reused.
--   stage: The stage or method that made the call.
--   operation: generate, score or top_tokens.
--   branch: The branch, a sample's number, or the attempt at a paraphrase.
--   position: Where in the response it starts.
--   is_cached: It was answered from the cache.
--   prompt: The text that was sent: the rendered chat, and any start of the response. Null once pruned, and before release 0.2.
--   prompt_tokens: Tokens sent. Null, as is generated_tokens, where a chat endpoint reports no usage.
--   latency: Seconds that the model had it when it was computed, summed over its tries, without the time in ppcv's queue. Null where prompt is.
--   retries: How many tries failed before its reply. Null once pruned, and up to release 0.3, whose latency included ppcv's queue.
--   cost: What it cost, or would have cost uncached. Null without prices.
select
    calls.run_id,
    calls.question_id,
    calls.stage,
    calls.operation,
    calls.branch,
    calls.variant,
    calls.position,
    calls.is_cached,
    attempts.prompt,
    calls.prompt_tokens,
    calls.generated_tokens,
    attempts.latency,
    attempts.retries,
    stats.cost(runs.settings, calls.prompt_tokens, calls.generated_tokens) as cost
from store.calls
inner join store.runs using (run_id)
left join store.attempts using (attempt_id)
