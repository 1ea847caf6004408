-- One row per run and level of confidence. Questions that have none come last, at the level null.
--   confidence: As in final_answers.
--   questions: Questions at this level.
--   accuracy: Accuracy at this level.
--   coverage: The share of questions at or above this level.
--   selective_accuracy: Accuracy on those questions.
with levels as (
    select
        run_id,
        confidence,
        count(*) as questions,
        count(is_correct) as graded,
        count(*) filter (is_correct) as correct
    from final_answers
    group by run_id, confidence
)

select
    run_id,
    confidence,
    questions,
    correct / nullif(graded, 0) as accuracy,
    sum(questions) over answered / sum(questions) over (partition by run_id) as coverage,
    sum(correct) over answered / nullif(sum(graded) over answered, 0) as selective_accuracy
from levels
window answered as (partition by run_id order by confidence desc nulls last)
