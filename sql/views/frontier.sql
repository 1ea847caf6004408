-- One row per run, method and budget: accuracy against tokens, replayed with no call to a model.
--   setting: The setting that controls the method's cost: samples, paraphrases or top_k. Null if it has none.
--   budget: That setting's value; 1 where there is none. Null for samples that match PPCV's tokens.
--   questions: Finished questions that have a gold answer.
--   accuracy: The share of them that a run at this budget answers correctly.
--   ci_low: The 95% Wilson interval's lower end.
--   ci_high: The 95% Wilson interval's upper end.
--   gain: Accuracy minus that of plain decoding.
--   gain_ci_low: The lower end of the gain's paired 95% interval (Agresti and Min).
--   gain_ci_high: The upper end of that interval.
--   prompt_tokens: What that run would send for this method, before any prefix caching.
--   generated_tokens: What it would generate for this method, cached or not.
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
