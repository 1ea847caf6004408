-- One row per run, method and slice: the questions that share a value in one column of the question file.
--   column_name: The column that defines the slice, or 'gold' for a slice by gold label. The setting `slices` picks the columns. By default, they are those with 2 to 100 short, recurring values.
--   value: The value that the slice's questions share, as text.
--   questions: How many distinct scored questions the slice has.
--   accuracy: The mean score of the slice's questions. A repeated question counts once.
--   ci_low: The lower end of the 95% Wilson interval for accuracy.
--   ci_high: The upper end of the 95% Wilson interval for accuracy.
--   is_gold: True if this is a slice by gold label. Such a slice is reported, but cannot affect a verdict.
with members as (
    select distinct run_id, question_key, column_name, value, is_gold
    from shared.question_slices
    inner join store.questions using (run_id, question_id)
)

select
    run_id,
    method,
    column_name,
    value,
    count(*) as questions,
    avg(score) as accuracy,
    stats.wilson_bound(sum(score), count(*), -1) as ci_low,
    stats.wilson_bound(sum(score), count(*), 1) as ci_high,
    is_gold
from members
inner join shared.scores using (run_id, question_key)
group by run_id, method, column_name, value, is_gold
