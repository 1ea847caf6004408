-- One row per run and question: plain decoding has one response, the path. Where there are several
-- (all-wordings, or an imported log), the median one is shown, beside their mean score.
-- Every run has this rule, so it also gives the columns that only some rules fill in.
select
    run_id,
    question_id,
    method,
    branch,
    variant,
    case
        when count(*) over question > 1 or responses.score is not null
            then avg(coalesce(responses.score, is_correct::double)) over question
    end as score,
    null::double as confidence,
    null::integer as consistency,
    null::bigint as weight,
    null::boolean as is_bound,
    null::boolean as is_undecided,
    null::boolean as has_failed
from store.responses
window question as (partition by run_id, question_id, method)
qualify
    row_number() over (
        question order by coalesce(responses.score, is_correct::double), branch, variant
    )
    = (count(*) over question + 1) // 2
