-- One row per run that samples answers to the question as it is written, and number of samples k.
--   k: Up to the fewest samples that a question has.
--   questions: Distinct questions that are scored. One whose sampling failed counts as all wrong.
--   pass_at_k: The chance that at least one of k samples is correct, by the unbiased estimator.
--   pass_at_k_ci_low: Its 95% interval's lower end.
--   pass_at_k_ci_high: Its 95% interval's upper end.
--   pass_all_k: The chance that all k are correct.
--   pass_all_k_ci_low: Its 95% interval's lower end.
--   pass_all_k_ci_high: Its 95% interval's upper end.
--   average: The share of samples that are correct, the same for every k.
--   average_ci_low: Its 95% interval's lower end.
--   average_ci_high: Its 95% interval's upper end.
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
