-- One row per run and method. Errors and missing answers count as not correct.
--   questions: Finished questions that have a gold answer.
--   accuracy: correct / questions. Null without gold answers.
--   ci_low: The 95% Wilson interval's lower end.
--   ci_high: The 95% Wilson interval's upper end.
--   correct: Answers equal to the gold.
--   wrong: Answers that differ from the gold.
--   unparsed: Responses that ended without an answer.
--   truncated: Responses cut off before an answer.
--   errors: Questions that failed.
--   fixed: Correct here and not under cot.
--   rescued: Of those fixed, how many had a path cut off before its answer.
--   broken: Correct under cot and not here.
--   gain: Accuracy minus that of cot.
--   gain_ci_low: The lower end of the gain's paired 95% interval (Agresti and Min).
--   gain_ci_high: The upper end of that interval.
--   p_value: The exact two-sided McNemar test against cot.
--   generated_tokens: What the method would generate alone, cached or not.
--   prompt_tokens: What the method would send alone, before any prefix caching.
--   is_mixed: The model changed during the run, so this score belongs to no one model.
with counts as (
    select
        run_id,
        own.method,
        count(own.is_correct) as questions,
        count(*) filter (own.is_correct) as correct,
        count(*) filter (not own.is_correct and own.verdict = 'wrong') as wrong,
        count(*) filter (not own.is_correct and own.verdict = 'unparsed') as unparsed,
        count(*) filter (not own.is_correct and own.verdict = 'truncated') as truncated,
        count(*) filter (not own.is_correct and own.verdict = 'error') as errors,
        count(*) filter (own.is_correct and not plain.is_correct) as fixed,
        count(*) filter (own.is_correct and plain.verdict = 'truncated') as rescued,
        count(*) filter (plain.is_correct and not own.is_correct) as broken,
        sum(own.generated_tokens)::bigint as generated_tokens,
        sum(own.prompt_tokens)::bigint as prompt_tokens
    from store.verdicts as own
    inner join (select * from store.verdicts where method = 'cot') as plain
        using (run_id, question_id)
    group by run_id, own.method
)

select
    run_id,
    method,
    questions,
    correct / nullif(questions, 0) as accuracy,
    stats.wilson_bound(correct, questions, -1) as ci_low,
    stats.wilson_bound(correct, questions, 1) as ci_high,
    correct,
    wrong,
    unparsed,
    truncated,
    errors,
    fixed,
    rescued,
    broken,
    case when method != 'cot' then (fixed - broken) / nullif(questions, 0) end as gain,
    case when method != 'cot' then stats.paired_bound(fixed, broken, questions, -1) end
        as gain_ci_low,
    case when method != 'cot' then stats.paired_bound(fixed, broken, questions, 1) end
        as gain_ci_high,
    case when method != 'cot' and questions > 0 then stats.mcnemar_p(fixed, broken) end as p_value,
    generated_tokens,
    prompt_tokens,
    stats.cost(prices.settings, prompt_tokens, generated_tokens) as cost,
    run_id in (select run_id from runs where is_mixed) as is_mixed
from counts
inner join (select run_id, settings from store.runs) as prices using (run_id)
