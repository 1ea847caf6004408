-- One row per run and value of the column $by. Within a dataset, the run whose own method is the
-- most accurate comes first.
with plain as (
    select
        run_id,
        value,
        count(*) as questions,
        avg(accuracy) as accuracy,
        stats.wilson_bound(sum(accuracy), count(accuracy), -1) as ci_low,
        stats.wilson_bound(sum(accuracy), count(accuracy), 1) as ci_high,
        nullif(avg(generated_tokens), 0) as tokens_per_question,
        avg(cost) as cost_per_question,
        any_value(method) as method,
        any_value(is_plain) as is_plain,
        avg(method_accuracy) as method_accuracy,
        stats.wilson_bound(sum(method_accuracy), count(method_accuracy), -1) as method_accuracy_ci_low,
        stats.wilson_bound(sum(method_accuracy), count(method_accuracy), 1) as method_accuracy_ci_high,
        nullif(avg(method_tokens), 0) as method_tokens_per_question,
        avg(method_cost) as method_cost_per_question
    from measures
    group by run_id, value
),

-- Each test from both sides: this run minus the other.
sides as (
    select * from differences
    union all
    select * replace (
        other_run_id as run_id,
        run_id as other_run_id,
        0 - difference as difference,
        -ci_high as ci_low,
        -ci_low as ci_high
    )
    from differences
),

tests as (
    select
        run_id,
        value,
        list(struct_pack(
            other_run_id, measure, questions, difference, ci_low, ci_high, p_value,
            adjusted_p_value, is_significant
        ) order by p_value, other_run_id, measure) as differences
    from sides
    group by run_id, value
)

select
    runs.dataset,
    plain.value,
    runs.model,
    runs.run_id,
    runs.tag,
    runs.status,
    runs.suite_entry,
    -- A night's tag has its date in the suite's own time zone.
    coalesce(
        nullif(regexp_extract(runs.tag, '@(\d{4}-\d\d-\d\d)(\.\d+)?$', 1), ''),
        strftime(runs.started_at at time zone 'UTC', '%Y-%m-%d')
    ) as date,
    plain.* exclude (run_id, value),
    robust.questions as reworded_questions,
    robust.* exclude (run_id, column_name, value, questions, left_out, graded),
    coalesce(tests.differences, []) as differences
from plain
inner join runs using (run_id)
left join tests on tests.run_id = plain.run_id and tests.value is not distinct from plain.value
left join (from robustness_by_column where run_id in $run_ids) as robust
    on
        robust.run_id = plain.run_id
        and robust.column_name is not distinct from $by::varchar
        and robust.value is not distinct from plain.value
order by
    runs.dataset, try_cast(plain.value as double), plain.value,
    plain.method_accuracy desc, plain.accuracy desc, robust.paraphrase_accuracy desc,
    robust.changed_share, runs.run_number
