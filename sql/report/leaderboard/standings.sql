-- One row per run and value of the column $by, the most accurate first within each dataset.
with plain as (
    select
        run_id,
        value,
        count(*) as questions,
        avg(accuracy) as accuracy,
        stats.wilson_bound(sum(accuracy), count(accuracy), -1) as ci_low,
        stats.wilson_bound(sum(accuracy), count(accuracy), 1) as ci_high,
        avg(generated_tokens) as tokens_per_question,
        avg(cost) as cost_per_question
    from scores
    group by run_id, value
)

select
    runs.dataset,
    plain.value,
    runs.model,
    runs.run_id,
    runs.tag,
    runs.status,
    plain.* exclude (run_id, value),
    robust.questions as reworded_questions,
    robust.* exclude (run_id, column_name, value, questions, left_out, graded)
from plain
inner join runs using (run_id)
left join robustness_by_column as robust
    on
        robust.run_id = plain.run_id
        and robust.column_name is not distinct from $by::varchar
        and robust.value is not distinct from plain.value
order by
    runs.dataset, try_cast(plain.value as double), plain.value,
    plain.accuracy desc, robust.paraphrase_accuracy desc, robust.changed_share, runs.started_at
