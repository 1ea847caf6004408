-- One row per two runs on a dataset, value and measure: the paired difference and its test.
with measured as (
    unpivot measures
    on accuracy, paraphrase_accuracy, every_wording_accuracy, changed_share
    into name measure value score
),

-- Kept apart, or the planner first joins every run to every other.
paired as materialized (
    select measured.*, new_run, is_regraded
    from pairs
    inner join measured on run_id = base_run and measured.question_key = pairs.question_key
),

sums as (
    select
        own.value,
        own.run_id,
        other.run_id as other_run_id,
        measure,
        count(*) as questions,
        -- Shares such as thirds would otherwise leave a trace of rounding where they cancel.
        round(sum(own.score - other.score), 9) as total,
        sum(abs(own.score - other.score)) as size,
        sum((own.score - other.score) ** 2) as squares
    from paired as own
    inner join measured as other using (question_key, measure)
    where
        other.run_id = own.new_run
        and own.value is not distinct from other.value
        and (measure = 'changed_share' or not is_regraded)
        -- Otherwise a model that was given harder paraphrases would look less robust.
        and (measure = 'accuracy' or own.wordings = other.wordings)
    group by own.value, own.run_id, other.run_id, measure
),

tested as (
    select *, stats.paired_p(total, size, squares) as p_value from sums
),

-- Holm's correction, over every test in the table.
ranked as (
    select *, count(*) over () - rank() over (order by p_value) + 1 as tests_left from tested
)

select
    value,
    run_id,
    other_run_id,
    measure,
    questions,
    total / questions as difference,
    stats.mean_bound(total, squares, questions, -1) as ci_low,
    stats.mean_bound(total, squares, questions, 1) as ci_high,
    p_value,
    least(1, max(p_value * tests_left) over (order by p_value)) as adjusted_p_value,
    adjusted_p_value < 0.05 as is_significant
from ranked
order by p_value, value, run_id, other_run_id, measure
