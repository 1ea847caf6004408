-- One row per run, question and method: the option whose whole text the model finds likeliest, the
-- first among equals. Its confidence is its share of all the options' probability.
-- None can be picked if an option's probability is unknown, or if all are too small to tell apart.
with options as (
    select
        run_id,
        question_id,
        method,
        branch,
        variant,
        probability is null as is_unknown,
        -- A response's probability is the geometric mean over its tokens.
        prefix_tokens * ln(nullif(probability, 0)) as log_probability,
        max(log_probability) over (partition by run_id, question_id, method) as highest
    from store.responses
)

select
    run_id,
    question_id,
    method,
    min(branch) filter (log_probability = highest) as branch,
    min(variant) as variant,
    1 / sum(exp(log_probability - highest)) as confidence,
    bool_or(is_unknown or highest is null) as has_failed
from options
group by run_id, question_id, method
