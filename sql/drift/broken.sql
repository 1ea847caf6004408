-- One row per distinct question whose plain response is right in the base and wrong in the new run:
-- its row in the new run, and both paths. Those that were cut off come late, and those with an
-- edited gold last.
with paths as (
    select
        questions.*,
        responses.is_correct,
        responses.finish_reason = 'length' and responses.answer is null as is_cut_off,
        calls.attempt_id::varchar as attempt_id
    from store.questions
    inner join store.responses using (run_id, question_id)
    left join (from store.calls where stage = 'solve') as calls using (run_id, question_id)
    where run_id in ($base, $new) and responses.method = 'cot'
)

select
    new.* exclude (is_correct, is_cut_off),
    base.attempt_id as base_attempt_id,
    new.question_id in (
        select question_id from store.explanations where base_run_id = $base and run_id = $new
    ) as is_explained
from (from paths where run_id = $new and not is_correct) as new
inner join (from paths where run_id = $base and is_correct) as base using (question_key)
qualify row_number() over (partition by question_key order by new.ordinal, base.ordinal) = 1
order by base.gold is distinct from new.gold, new.is_cut_off is true, new.ordinal
