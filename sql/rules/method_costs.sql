-- One row per run, question and method: what that method would cost alone, cached or not.
select
    calls.run_id,
    calls.question_id,
    methods.method,
    sum(calls.generated_tokens)::bigint as generated_tokens,
    sum(calls.prompt_tokens)::bigint as prompt_tokens
from store.calls
inner join store.methods on list_contains(methods.stages || [methods.method], calls.stage)
group by calls.run_id, calls.question_id, methods.method
