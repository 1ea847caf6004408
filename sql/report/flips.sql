-- The rows of the table `flips`, each with the response that gave either run its answer. Where a
-- method has none of its own, as when it did not branch, that is the path. A question that failed
-- was not answered, so it neither broke nor was fixed.
with sides as (
    select base_run_id as run_id, base_question_id as question_id, base_method as method from flips
    union
    select run_id, question_id, method from flips
),

chosen as (
    select sides.*, responses.text
    from sides
    inner join method_answers as answers using (run_id, question_id, method)
    inner join final_answers as final using (run_id, question_id)
    inner join responses using (run_id, question_id)
    inner join methods on methods.run_id = sides.run_id and methods.method = responses.method
    where responses.method = sides.method or methods.is_plain
    qualify row_number() over (
        partition by sides.run_id, sides.question_id, sides.method
        order by
            responses.method != sides.method,
            responses.answer is distinct from answers.answer,
            responses.variant,
            responses.branch is distinct from final.branch,
            responses.branch
    ) = 1
)

select flips.*, base.text as base_text, new.text as new_text
from flips
inner join store.questions using (run_id, question_id)
left join chosen as base
    on (base.run_id, base.question_id, base.method) = (base_run_id, base_question_id, base_method)
left join chosen as new
    on (new.run_id, new.question_id, new.method) = (flips.run_id, flips.question_id, flips.method)
where base_verdict is distinct from 'error' and new_verdict is distinct from 'error'
order by flip, questions.ordinal, score_name nulls first, not flips.is_plain, flips.method
