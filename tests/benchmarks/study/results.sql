-- One row per question of the two groups, search and method.
with study as (
    select run_id, case when tag = 'full' then 'full' else 'pruned' end as search
    from runs
    where tag in ('pruned', 'samples', 'trial', 'full') and status = 'complete'
),

branches as (
    select question_id, 'ppcv' as method, bool_or(is_correct) as any_branch_right
    from responses
    where method = 'every-branch'
    group by all
),

rollouts as (
    select run_id, question_id, 'ppcv' as method, sum(generated_tokens)::bigint as rollout_tokens
    from calls
    where stage = 'rollout'
    group by all
)

select distinct
    question_id,
    search,
    method,
    is_initial_correct as was_right,
    method_answers.is_correct as is_right,
    answer,
    generated_tokens,
    prompt_tokens,
    rollout_tokens,
    any_branch_right
from method_answers
inner join study using (run_id)
inner join final_answers using (run_id, question_id)
left join branches using (question_id, method)
left join rollouts using (run_id, question_id, method)
order by all
