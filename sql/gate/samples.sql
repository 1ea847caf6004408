-- One row per response of a main method that samples, or of a method that answers each wording.
select
    run_id,
    question_id,
    method,
    variant,
    score,
    is_correct,
    budget is distinct from 'samples' as is_wording
from store.responses
inner join store.methods using (run_id, method)
where
    list_contains(getvariable('runs'), run_id)
    and (is_main and budget = 'samples' or budget = 'paraphrases' or method = 'all-wordings')
