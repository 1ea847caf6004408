-- One row per two runs on a dataset, value and measure: the paired difference and its test.
with measured as (
    unpivot measures
    on method_accuracy, accuracy, paraphrase_accuracy, every_wording_accuracy, changed_share
    into name measure value score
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
    from measured as own
    inner join measured as other using (dataset, question_key, measure)
    where
        own.run_id < other.run_id
        and own.value is not distinct from other.value
        -- A score under another gold says nothing about the model.
        and (measure = 'changed_share' or own.gold is not distinct from other.gold)
        -- Between two plain runs, that would be the test of accuracy a second time.
        and not (measure = 'method_accuracy' and own.is_plain and other.is_plain)
        -- Otherwise a model that was given harder paraphrases would look less robust.
        and (measure in ('accuracy', 'method_accuracy') or own.wordings = other.wordings)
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
    stats.change_bound(total, squares, questions, p_value, -1) as ci_low,
    stats.change_bound(total, squares, questions, p_value, 1) as ci_high,
    p_value,
    least(1, max(p_value * tests_left) over (order by p_value)) as adjusted_p_value,
    adjusted_p_value < 0.05 as is_significant
from ranked
order by p_value, value, run_id, other_run_id, measure
