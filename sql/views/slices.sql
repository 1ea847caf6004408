-- One row per run, method, column of the question file and value in it.
--   column_name: A column of the setting slices, or else one with 2 to 100 short values that recur; gold for a gold label.
--   value: Its value, as text.
--   questions: The distinct scored questions with that value.
--   accuracy: Their mean score, with a question's repeats counted once.
--   ci_low: The 95% Wilson interval's lower end.
--   ci_high: The 95% Wilson interval's upper end.
--   is_gold: The value is a gold label. Such a slice is shown, and not gated.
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
