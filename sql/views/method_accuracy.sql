-- One row per run and method. Errors and missing answers count as not correct.
--   questions: How many finished questions were scored. A question that the set repeats counts each time.
--   distinct_questions: How many distinct questions were scored. A question that the set repeats counts once, as it does in every interval and test.
--   accuracy: The mean score over the distinct scored questions. With scores of 0 or 1 and no repeated questions, it is correct / questions. Null if nothing was scored.
--   ci_low: The lower end of the 95% Wilson interval for accuracy.
--   ci_high: The upper end of the 95% Wilson interval for accuracy.
--   correct: How many answers were scored as correct.
--   wrong: How many answers were given, but scored as wrong.
--   unparsed: How many responses ended with no answer that could be extracted.
--   truncated: How many responses were cut off before they gave an answer.
--   refused: How many responses the provider refused or filtered.
--   errors: How many questions failed with an error.
--   fixed: How many questions this method gets right and plain decoding does not.
--   rescued: How many questions this method gets right where the plain response was cut off before its answer. They also count in `fixed`.
--   broken: How many questions plain decoding gets right and this method does not.
--   gain: This method's accuracy minus that of plain decoding. Null for plain decoding itself, and if the main method is `likelihood` and max_tokens is 8 or less, which turns plain decoding off.
--   gain_ci_low: The lower end of the paired 95% interval for `gain` (Agresti and Min). The interval excludes 0 exactly when p_value is below 0.05.
--   gain_ci_high: The upper end of the paired 95% interval for `gain`.
--   p_value: The two-sided p-value for the gain over plain decoding, from the exact McNemar test.
--   generated_tokens: The output tokens that this method would need if run alone, including those that came from ppcv's cache.
--   prompt_tokens: The prompt tokens that this method would send if run alone, before any prefix caching.
--   cost: The price of this method's prompt_tokens and generated_tokens. It equals cost + cached_cost in stage_costs, summed over the method's stages. Null if the run set no prices.
--   is_mixed: True if the model changed during the run, so the scores are not those of a single model.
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
