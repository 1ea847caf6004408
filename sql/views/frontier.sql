-- One row per run, method and budget: accuracy against tokens, replayed with no call to a model.
--   setting: The setting that is the method's budget: samples, paraphrases or top_k. Null if none is.
--   budget: That setting's value; 1 where there is none. Null for samples that match PPCV's tokens.
--   questions: Finished questions that have a gold answer.
--   accuracy: The share of them that a run at this budget answers correctly.
--   ci_low: The 95% Wilson interval's lower end.
--   ci_high: The 95% Wilson interval's upper end.
--   gain: Accuracy minus that of cot.
--   gain_ci_low: The lower end of the gain's paired 95% interval (Agresti and Min).
--   gain_ci_high: The upper end of that interval.
--   prompt_tokens: What that run would send for this method, before any prefix caching.
--   generated_tokens: What it would generate for this method, cached or not.
with counts as (
    select
        run_id,
        own.method,
        own.setting,
        own.budget,
        count(own.is_correct) as questions,
        count(*) filter (own.is_correct) as correct,
        count(*) filter (own.is_correct and not plain.is_correct) as fixed,
        count(*) filter (plain.is_correct and not own.is_correct) as broken,
        sum(own.prompt_tokens)::bigint as prompt_tokens,
        sum(own.generated_tokens)::bigint as generated_tokens
    from budget_answers as own
    inner join (select * from store.verdicts where method = 'cot') as plain
        using (run_id, question_id)
    group by run_id, own.method, own.setting, own.budget
)

select
    run_id,
    method,
    setting,
    budget,
    questions,
    correct / nullif(questions, 0) as accuracy,
    stats.wilson_bound(correct, questions, -1) as ci_low,
    stats.wilson_bound(correct, questions, 1) as ci_high,
    case when method != 'cot' then (fixed - broken) / nullif(questions, 0) end as gain,
    case when method != 'cot' then stats.paired_bound(fixed, broken, questions, -1) end
        as gain_ci_low,
    case when method != 'cot' then stats.paired_bound(fixed, broken, questions, 1) end
        as gain_ci_high,
    prompt_tokens,
    generated_tokens,
    stats.cost(runs.settings, prompt_tokens, generated_tokens) as cost
from counts
inner join store.runs using (run_id)
