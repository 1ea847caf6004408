-- One row per run and method. Errors and missing answers count as not correct.
--   questions: Finished questions that have a gold answer.
--   distinct_questions: The same, with a question's repeats counted once, as in every interval and test.
--   accuracy: The mean score of those: without repeats, correct / questions. Null without gold answers.
--   ci_low: The 95% Wilson interval's lower end.
--   ci_high: The 95% Wilson interval's upper end.
--   correct: Answers equal to the gold.
--   wrong: Answers that differ from the gold.
--   unparsed: Responses that ended without an answer.
--   truncated: Responses cut off before an answer.
--   refused: Responses that the provider refused or filtered.
--   errors: Questions that failed.
--   fixed: Correct here and not under plain decoding.
--   rescued: Of those fixed, how many had a plain response that was cut off before its answer.
--   broken: Correct under plain decoding and not here.
--   gain: Accuracy minus that of plain decoding. Null where max_tokens switched that off beside likelihood.
--   gain_ci_low: The lower end of the gain's paired 95% interval (Agresti and Min), which excludes 0 exactly when p_value is below 0.05.
--   gain_ci_high: The upper end of that interval.
--   p_value: The exact two-sided McNemar test against plain decoding.
--   generated_tokens: What the method would generate alone, cached or not.
--   prompt_tokens: What the method would send alone, before any prefix caching.
--   cost: What those tokens would cost: cost + cached_cost of the method's stages in stage_costs. Null without prices.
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
        count(*) filter (not own.is_correct and own.verdict = 'refused') as refused,
        count(*) filter (not own.is_correct and own.verdict = 'error') as errors,
        count(*) filter (own.is_correct and not plain.is_correct) as fixed,
        count(*) filter (own.is_correct and plain.verdict = 'truncated') as rescued,
        count(*) filter (plain.is_correct and not own.is_correct) as broken,
        stats.total(own.generated_tokens) as generated_tokens,
        stats.total(own.prompt_tokens) as prompt_tokens
    from store.verdicts as own
    inner join shared.plain_verdicts as plain using (run_id, question_id)
    group by run_id, own.method
),

sums as (
    select
        run_id,
        method,
        count(*) as scored,
        sum(score) as total,
        round(sum(gain), 9) as gained,
        sum(abs(gain)) as moved,
        sum(round(gain, 9) ** 2) as squares,
        stats.paired_p(gained, moved, squares) as paired_p,
        run_id not in (select run_id from shared.switched_off) as has_rival
    from shared.scores
    group by run_id, method
)

select
    run_id,
    method,
    questions,
    total / scored as accuracy,
    stats.wilson_bound(total, scored, -1) as ci_low,
    stats.wilson_bound(total, scored, 1) as ci_high,
    correct,
    wrong,
    unparsed,
    truncated,
    errors,
    fixed,
    rescued,
    broken,
    case when has_rival and not is_plain then gained / scored end as gain,
    case when has_rival and not is_plain
        then stats.change_bound(gained, squares, scored, paired_p, -1)
    end as gain_ci_low,
    case when has_rival and not is_plain
        then stats.change_bound(gained, squares, scored, paired_p, 1)
    end as gain_ci_high,
    case when has_rival and not is_plain then paired_p end as p_value,
    generated_tokens,
    prompt_tokens,
    stats.cost(prices.settings, prompt_tokens, generated_tokens) as cost,
    run_id in (select run_id from runs where is_mixed) as is_mixed,
    refused,
    coalesce(scored, 0) as distinct_questions
from counts
inner join store.methods using (run_id, method)
inner join (select run_id, settings from store.runs) as prices using (run_id)
left join sums using (run_id, method)
