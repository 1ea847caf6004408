-- One row per run and value of confidence. Questions with no confidence share a null row, which counts as the lowest.
--   confidence: A value of final_answers.confidence: the share of paraphrases or votes that agree with the final answer.
--   questions: How many questions have exactly this confidence.
--   accuracy: The accuracy on questions with exactly this confidence.
--   coverage: The share of questions with this confidence or higher.
--   selective_accuracy: The accuracy on questions with this confidence or higher.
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
