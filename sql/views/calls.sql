-- One row per run, question and call to a model, including calls that were answered from the cache.
--   stage: The stage or method that made the call.
--   operation: What the call asked for: generate (write text), score (the probabilities of given tokens) or top_tokens (the likeliest next tokens).
--   branch: The number of the branch, sample or paraphrase attempt that the call was for.
--   position: The token position in the response at which the call starts.
--   is_cached: True if the call was answered from ppcv's cache.
--   prompt: The text that was sent: the rendered chat, and any prefilled start of the response. Null after pruning, and for runs before ppcv 0.2.
--   prompt_tokens: How many tokens were sent. Null, like generated_tokens, if a chat endpoint reports no usage.
--   latency: The seconds that the model took, summed over all tries, without the wait in ppcv's queue. For a cached call, the time of the original call. Null after pruning, and for runs before ppcv 0.2.
--   retries: How many tries failed before the call got a reply. Null after pruning, and for runs of ppcv 0.3 and earlier, whose latency includes the wait in ppcv's queue.
--   cost: What the call cost or, if it was cached, what it would have cost. Null if the run set no prices.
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
