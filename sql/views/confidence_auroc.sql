-- One row per run that has scored answers with a confidence.
--   auroc: The area under the ROC curve: the chance that a correct answer has a higher confidence than an incorrect one. Ties count half.
with levels as (
    select
        run_id,
        confidence,
        count(*) filter (is_correct) as correct,
        count(*) filter (not is_correct) as incorrect
    from final_answers
    where is_correct is not null and confidence is not null
    group by run_id, confidence
),

ranked as (
    select
        *,
        sum(incorrect) over (partition by run_id order by confidence) - incorrect / 2 as beaten
    from levels
)

select run_id, sum(correct * beaten) / nullif(sum(correct) * sum(incorrect), 0) as auroc
from ranked
group by run_id
