-- One row per run, method and budget: the accuracy and tokens of a run at that budget, computed from stored responses with no new calls.
--   setting: The setting that controls the method's cost: samples, paraphrases or top_k. Null if it has none.
--   budget: The number of samples, paraphrases or branches (top_k) allowed, or 1 if the method has no such setting. Null if the number of samples was chosen for each question, to use as many tokens as PPCV.
--   questions: How many finished questions were scored.
--   accuracy: The accuracy that a run at this budget would have had.
--   ci_low: The lower end of the 95% Wilson interval for accuracy.
--   ci_high: The upper end of the 95% Wilson interval for accuracy.
--   gain: The method's accuracy at this budget minus that of plain decoding.
--   gain_ci_low: The lower end of the paired 95% interval for `gain` (Agresti and Min).
--   gain_ci_high: The upper end of the paired 95% interval for `gain`.
--   prompt_tokens: The prompt tokens that the method would send at this budget, before any prefix caching.
--   generated_tokens: The output tokens that the method would need at this budget, including those that came from ppcv's cache.
-- A question's repeats count once, by their mean.
with scores as (
    select
        run_id,
        own.method,
        own.setting,
        own.budget,
        count(own.is_correct) as repeats,
        avg(own.score) as own_score,
        case when own.method != plain.method
            and run_id not in (select run_id from shared.switched_off)
            then own_score - avg(mean_score)
        end as gain,
        stats.total(own.prompt_tokens) as prompt_tokens,
        stats.total(own.generated_tokens) as generated_tokens
    from budget_answers as own
    inner join shared.plain_verdicts as plain using (run_id, question_id)
    inner join store.questions using (run_id, question_id)
    group by run_id, own.method, plain.method, own.setting, own.budget, question_key
),

points as (
    select
        run_id,
        method,
        setting,
        budget,
        sum(repeats)::bigint as questions,
        avg(own_score) as accuracy,
        stats.wilson_bound(sum(own_score), count(own_score), -1) as ci_low,
        stats.wilson_bound(sum(own_score), count(own_score), 1) as ci_high,
        avg(scores.gain) as gain,
        round(sum(scores.gain), 9) as gained,
        sum(round(scores.gain, 9) ** 2) as squares,
        count(scores.gain) as pairs,
        stats.paired_p(gained, sum(abs(scores.gain)), squares) as p_value,
        stats.total(prompt_tokens) as prompt_tokens,
        stats.total(generated_tokens) as generated_tokens
    from scores
    group by run_id, method, setting, budget
)

select
    points.* exclude (gained, squares, pairs, p_value, prompt_tokens, generated_tokens),
    stats.change_bound(gained, squares, pairs, p_value, -1) as gain_ci_low,
    stats.change_bound(gained, squares, pairs, p_value, 1) as gain_ci_high,
    prompt_tokens,
    generated_tokens,
    stats.cost(runs.settings, prompt_tokens, generated_tokens) as cost
from points
inner join store.runs using (run_id)
