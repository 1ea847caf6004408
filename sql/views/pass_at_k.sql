-- One row per run and number of samples k, for runs that sample responses to the original question.
--   k: The number of samples, from 1 up to the fewest that any question has.
--   questions: How many distinct questions were scored. If a question's sampling failed, all its samples count as wrong.
--   pass_at_k: The chance that at least one of k samples is correct, by the unbiased estimator.
--   pass_at_k_ci_low: The lower end of the 95% interval for pass_at_k.
--   pass_at_k_ci_high: The upper end of the 95% interval for pass_at_k.
--   pass_all_k: The chance that all of k samples are correct.
--   pass_all_k_ci_low: The lower end of the 95% interval for pass_all_k.
--   pass_all_k_ci_high: The upper end of the 95% interval for pass_all_k.
--   average: The share of samples that are correct, the same for every k.
--   average_ci_low: The lower end of the 95% interval for `average`.
--   average_ci_high: The upper end of the 95% interval for `average`.
with sizes as (
    select run_id, unnest(range(1, min(samples) + 1)) as k
    from shared.sample_counts
    where samples > 0
    group by run_id
),

chances as (
    select
        run_id,
        k,
        avg(case when samples > 0 then 1 - stats.all_drawn(samples - correct, samples, k) else 0 end)
            as any_right,
        avg(case when samples > 0 then stats.all_drawn(correct, samples, k) else 0 end) as all_right,
        avg(score) as score
    from shared.sample_counts
    inner join sizes using (run_id)
    group by run_id, k, question_key
)

select
    run_id,
    k,
    count(*) as questions,
    avg(any_right) as pass_at_k,
    stats.wilson_bound(sum(any_right), count(*), -1) as pass_at_k_ci_low,
    stats.wilson_bound(sum(any_right), count(*), 1) as pass_at_k_ci_high,
    avg(all_right) as pass_all_k,
    stats.wilson_bound(sum(all_right), count(*), -1) as pass_all_k_ci_low,
    stats.wilson_bound(sum(all_right), count(*), 1) as pass_all_k_ci_high,
    avg(score) as average,
    stats.wilson_bound(sum(score), count(*), -1) as average_ci_low,
    stats.wilson_bound(sum(score), count(*), 1) as average_ci_high
from chances
group by run_id, k
