-- One row per run, question, method and budget: what a run at that budget would have answered.
--   setting: The setting that is the method's budget: samples, paraphrases or top_k. Null if none is.
--   budget: That setting's value; 1 where there is none. Null for samples that match PPCV's tokens.
--   generated_tokens: What the method would generate alone at this budget.
--   prompt_tokens: What it would send, before any prefix caching.
with verdicts as (
    select
        verdicts.*,
        runs.settings,
        method in ('ppcv', 'random-token') as is_branching,
        case
            when method in (
                'self-consistency', 'adaptive-consistency', 'weighted-vote', 'paraphrase-sampling'
            ) then 'samples'
            when method in ('ppcv', 'ppcv-vote', 'random-token', 'branch-majority') then 'top_k'
            when method = 'paraphrase-vote' then 'paraphrases'
        end as setting
    from store.verdicts
    inner join store.runs using (run_id)
),

-- A thing's `step` is the least budget at which it is made.
paraphrase_steps as (
    select
        run_id,
        question_id,
        attempt,
        variant,
        source,
        1 + greatest(
            count(variant) over earlier,
            case when source = 'model' then attempt // (settings ->> 'paraphrase_attempts')::integer end
        ) as step
    from store.paraphrases
    inner join store.runs using (run_id)
    window earlier as (
        partition by run_id, question_id order by attempt
        rows between unbounded preceding and 1 preceding
    )
),

cells as (
    select
        responses.* exclude (text),
        verdicts.is_branching,
        case verdicts.setting
            when 'samples' then responses.branch + 1
            when 'paraphrases' then coalesce(paraphrase_steps.step, 1)
            else coalesce(candidates.rank, 0) + 1
        end as step
    from store.responses
    inner join verdicts using (run_id, question_id, method)
    left join paraphrase_steps using (run_id, question_id, variant)
    left join store.candidates
        on
            candidates.run_id = responses.run_id
            and candidates.question_id = responses.question_id
            and candidates.method = replace(responses.method, 'branch-majority', 'ppcv')
            and candidates.branch = responses.branch
    where verdicts.setting is not null and verdicts.verdict is distinct from 'error'
),

-- Calls that every budget makes are left out.
spending as (
    select run_id, question_id, method, cells.step, calls.prompt_tokens, calls.generated_tokens
    from (
        select *, replace(stage, 'rollout', 'ppcv') as method
        from store.calls
        where operation = 'generate'
    ) as calls
    inner join cells using (run_id, question_id, method, branch, variant)
    union all
    select run_id, question_id, 'ppcv-vote', 2, prompt_tokens, generated_tokens
    from store.calls
    where stage = 'ppcv-vote' and operation != 'generate'
    union all
    select run_id, question_id, 'paraphrase-vote', step, prompt_tokens, generated_tokens
    from (select *, branch as attempt from store.calls where stage = 'paraphrase') as calls
    inner join paraphrase_steps using (run_id, question_id, attempt)
    where source = 'model'
),

ballots as (
    select *, stats.votes(method = 'weighted-vote', probability) as votes
    from cells
    where not is_branching and answer is not null
),

support as (
    select
        run_id,
        question_id,
        method,
        step,
        answer,
        votes,
        { 'place': [branch, variant], 'is_correct': is_correct } as voter
    from ballots
    union all
    select run_id, question_id, method, step, equal_answers.other_answer, votes, null
    from ballots
    inner join store.equal_answers using (run_id, question_id, answer)
),

tallies as (
    select *, sum(votes) over so_far as total, min(voter) over so_far as first
    from support
    window so_far as (partition by run_id, question_id, method, answer order by step)
),

-- A standing only ever rises, so the best one so far is the winner's, as sql/rules ranks them.
standings as (
    select
        run_id,
        question_id,
        method,
        step,
        [total, -first.place[1], -first.place[2]] as standing,
        answer,
        first.is_correct
    from tallies
    where first is not null
    union all
    select
        run_id,
        question_id,
        method,
        cells.step,
        stats.standing(scores.consistency, scores.weight, branch),
        cells.answer,
        cells.is_correct
    from cells
    inner join store.branch_scores as scores using (run_id, question_id, method, branch)
    where cells.is_branching and cells.variant = 0 and cells.answer is not null
),

reaches as (
    select run_id, question_id, method, max(step) as reach
    from cells
    group by run_id, question_id, method
),

-- A smaller pruned search would need cells that this one skipped, and the first release did not
-- note which call wrote which paraphrase.
methods as (
    select
        run_id,
        method,
        any_value(case
            when setting is null then 1
            else (settings ->> setting)::integer
        end) as stated,
        case
            when method in ('adaptive-consistency', 'paraphrase-vote') then max(reach)
            else min(reach)
        end as reached,
        min(reach) < max(reach) and any_value(setting) = 'samples'
        and method != 'adaptive-consistency' as is_uneven,
        bool_and(case
            when setting is null then false
            when is_branching then
                (settings ->> 'search') = 'full' and (settings ->> 'question_budget') is null
            when setting = 'paraphrases' then run_id not in (
                select run_id from store.runs where starts_with(release, '0.1.')
            )
            else true
        end) as can_replay
    from verdicts
    left join reaches using (run_id, question_id, method)
    group by run_id, method
),

budgets as (
    select run_id, method, unnest(range(1, coalesce(stated, reached) + 1)) as step, true as is_budget
    from methods
    where can_replay
),

leaders as (
    select
        run_id,
        question_id,
        method,
        step,
        max({ 'standing': standing, 'answer': answer, 'is_correct': is_correct }) as leader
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
    (generated_tokens - coalesce(generated_tokens_saved, 0))::bigint as generated_tokens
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
    generated_tokens
from verdicts
inner join methods using (run_id, method)
where not can_replay or (stated is null and (is_uneven or reached is null))
