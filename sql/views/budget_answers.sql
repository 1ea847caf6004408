-- One row per run, question, method and budget: what a run at that budget would have answered.
--   setting: The setting that controls the method's cost: samples, paraphrases or top_k. Null if it has none.
--   budget: The number of samples, paraphrases or branches (top_k) allowed, or 1 if the method has no such setting. Null if the number of samples was chosen for each question, to use as many tokens as PPCV.
--   score: The main score of the answer at this budget, from 0 to 1.
--   generated_tokens: The output tokens that the method would need for this question at this budget, if run alone.
--   prompt_tokens: The prompt tokens that the method would send for this question at this budget, before any prefix caching.
with verdicts as (
    select
        verdicts.*,
        runs.settings,
        runs.release,
        methods.rule = 'consistency' as is_branching,
        methods.budget as setting,
        methods.stops_early
    from store.verdicts
    inner join store.runs using (run_id)
    inner join store.methods using (run_id, method)
),

cells as (
    select cells.*
    from shared.cells
    inner join verdicts using (run_id, question_id, method)
    where verdicts.setting is not null and verdicts.verdict is distinct from 'error'
),

own_calls as (
    select calls.*, methods.method, methods.rule, methods.budget
    from store.calls
    inner join store.methods using (run_id)
    where
        calls.stage = methods.method
        or (calls.stage = 'rollout' and methods.has_grid)
        or (calls.stage = 'paraphrase' and methods.budget = 'paraphrases')
),

-- Calls that every budget makes are left out. A vote probes only once it may branch.
spending as (
    select run_id, question_id, method, step, calls.prompt_tokens, calls.generated_tokens
    from own_calls as calls
    inner join cells using (run_id, question_id, method, branch, variant)
    union all
    select run_id, question_id, method, 2, prompt_tokens, generated_tokens
    from own_calls
    where budget = 'top_k' and rule != 'consistency' and operation != 'generate'
    union all
    select run_id, question_id, method, step, prompt_tokens, generated_tokens
    from (select *, branch as attempt from own_calls where stage = 'paraphrase') as calls
    inner join shared.paraphrase_steps using (run_id, question_id, attempt)
    where source = 'model'
),

-- A standing only ever rises, so the best one so far is the winner's, as sql/rules ranks them.
standings as (
    select run_id, question_id, method, step, standing, answer, first.is_correct, first.score
    from shared.tallies
    where not lacks_weight
    union all
    select
        run_id,
        question_id,
        method,
        cells.step,
        stats.standing(scores.consistency, scores.weight, branch),
        cells.answer,
        cells.is_correct,
        cells.score
    from cells
    inner join store.branch_scores as scores using (run_id, question_id, method, branch)
    where cells.rule = 'consistency' and cells.variant = 0 and cells.answer is not null
),

reaches as (
    select run_id, question_id, method, max(step) as reach
    from cells
    group by run_id, question_id, method
),

-- A smaller pruned search would need cells that this one skipped, and the first release did not
-- note which call wrote which paraphrase. Nor can a vote be held again without its weights.
replays as (
    select
        run_id,
        method,
        any_value(case
            when setting is null then 1
            else (settings ->> setting)::integer
        end) as stated,
        case when bool_or(stops_early) then max(reach) else min(reach) end as reached,
        min(reach) < max(reach) and bool_and(setting = 'samples' and not stops_early) as is_uneven,
        bool_and(case
            when setting is null or lacks_weight then false
            when is_branching then
                (settings ->> 'search') = 'full' and (settings ->> 'question_budget') is null
            when setting = 'paraphrases' then not starts_with(release, '0.1.')
            else true
        end) as can_replay
    from verdicts
    left join reaches using (run_id, question_id, method)
    left join (select distinct run_id, question_id, method, lacks_weight from shared.tallies)
        using (run_id, question_id, method)
    group by run_id, method
),

budgets as (
    select run_id, method, unnest(range(1, coalesce(stated, reached) + 1)) as step, true as is_budget
    from replays
    where can_replay
),

leaders as (
    select
        run_id,
        question_id,
        method,
        step,
        max({ 'standing': standing, 'answer': answer, 'is_correct': is_correct, 'score': score })
            as leader
    from standings
    group by run_id, question_id, method, step
),

costs as (
    select
        run_id,
        question_id,
        method,
        step,
        sum(prompt_tokens) as prompt_tokens,
        sum(generated_tokens) as generated_tokens
    from spending
    group by run_id, question_id, method, step
),

replayed as (
    select
        run_id,
        question_id,
        method,
        step,
        is_budget,
        max(leader) over (own order by step) as leader,
        sum(costs.prompt_tokens) over later as prompt_tokens_saved,
        sum(costs.generated_tokens) over later as generated_tokens_saved
    from budgets
    inner join (select run_id, question_id, method from store.verdicts) using (run_id, method)
    left join leaders using (run_id, question_id, method, step)
    full join costs using (run_id, question_id, method, step)
    window
        own as (partition by run_id, question_id, method),
        later as (own order by step rows between 1 following and unbounded following)
)

select
    run_id,
    question_id,
    method,
    setting,
    step::integer as budget,
    -- With no cells the method failed, or kept the path for want of a fork.
    case when reach is null then verdicts.answer else leader.answer end as answer,
    case
        when reach is null or verdicts.is_correct is null then verdicts.is_correct
        else coalesce(leader.is_correct, false)
    end as is_correct,
    (prompt_tokens - coalesce(prompt_tokens_saved, 0))::bigint as prompt_tokens,
    (generated_tokens - coalesce(generated_tokens_saved, 0))::bigint as generated_tokens,
    case
        when reach is null or verdicts.is_correct is null
            then coalesce(verdicts.score, verdicts.is_correct::double)
        else coalesce(leader.score, leader.is_correct::double, 0)
    end as score
from replayed
inner join verdicts using (run_id, question_id, method)
left join reaches using (run_id, question_id, method)
where is_budget
union all
select
    run_id,
    question_id,
    method,
    setting,
    stated,
    answer,
    is_correct,
    prompt_tokens,
    generated_tokens,
    coalesce(score, is_correct::double)
from verdicts
inner join replays using (run_id, method)
where not can_replay or (stated is null and (is_uneven or reached is null))
