-- One row per run, question and method: what that method would cost alone, cached or not.
with method_stages (method, stages) as (
    values
    ('cot', ['solve']),
    ('ppcv', ['paraphrase', 'solve', 'probe', 'candidates', 'rollout']),
    ('self-consistency', ['self-consistency']),
    ('paraphrase-vote', ['paraphrase', 'solve', 'paraphrase-vote']),
    ('random-token', ['paraphrase', 'solve', 'random-token']),
    ('branch-majority', ['paraphrase', 'solve', 'probe', 'candidates', 'branch-majority'])
)

select
    calls.run_id,
    calls.question_id,
    method_stages.method,
    sum(calls.generated_tokens)::bigint as generated_tokens,
    sum(calls.prompt_tokens)::bigint as prompt_tokens
from store.calls
inner join method_stages on list_contains(method_stages.stages, calls.stage)
group by calls.run_id, calls.question_id, method_stages.method
