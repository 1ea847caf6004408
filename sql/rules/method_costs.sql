-- One row per run, question and method: what that method would cost alone, cached or not.
select
    calls.run_id,
    calls.question_id,
    methods.method,
    stats.total(calls.generated_tokens) as generated_tokens,
    stats.total(calls.prompt_tokens) as prompt_tokens
from store.calls
inner join store.methods using (run_id)
where list_contains(methods.stages || [methods.method], calls.stage)
group by calls.run_id, calls.question_id, methods.method
