-- One row per complete run with a full grid, number of verifying paraphrases and lambda to try.
with usable as (select run_id, max(variant) as most from store.weights group by run_id),

full_grids as (
    select run_id, method, settings, most
    from store.runs
    inner join store.methods using (run_id)
    inner join usable using (run_id)
    where
        has_grid
        and status = 'complete'
        and (settings ->> 'search') = 'full'
        and (settings ->> 'question_budget') is null
)

select
    run_id,
    method,
    (settings ->> 'top_k')::integer as greatest_top_k,
    counts.paraphrases,
    lambdas.weight_lambda,
    (settings ->> 'tie_weights') = 'authors' as is_authors
from full_grids,
    unnest(range(1, most + 1)) as counts (paraphrases),
    unnest(list_distinct([0, 1, 2, 4, 8, (settings ->> 'weight_lambda')::double]))
        as lambdas (weight_lambda)
