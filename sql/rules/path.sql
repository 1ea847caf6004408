-- One row per run and question: plain decoding has one response, the path.
-- Every run has this rule, so it also gives the columns that only some rules fill in.
select
    run_id,
    question_id,
    method,
    branch,
    variant,
    null::integer as consistency,
    null::bigint as weight,
    null::boolean as is_bound,
    null::boolean as is_undecided
from store.responses
