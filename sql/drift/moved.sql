-- One row for each of the five questions that moved most in a check, with its token that moved most.
with tokens as (
    select
        questions.step,
        coalesce(tokens.run_id, (select min(run_id) from store.drift_checks where check_id = $check_id))
            as run_id,
        tokens.* exclude (check_id, is_noise, reading, step, run_id),
        stats.token_divergence(probability, new_probability) as divergence
    from store.drift_tokens as tokens
    inner join store.drift_questions as questions using (check_id, question_id)
    where
        check_id = $check_id and not is_noise and coalesce(reading, 0) = 0
        -- Before format 4 a check had one set, and tokens had no step.
        and coalesce(tokens.step = questions.step, true)
        -- What did not repeat was noise.
        and (is_suspect and not has_moved) is not true
),

worst as (
    select
        step,
        arg_max(position, [divergence, -position]) as worst_position,
        max(divergence) as worst_divergence,
        avg(divergence) as question_divergence,
        min(question_id) as worst_id
    from tokens
    where divergence is not null
    group by step
    having worst_divergence > 0
    order by worst_divergence desc, worst_id
    limit 5
)

select
    tokens.* exclude (step),
    string_agg(token, '' order by position) over (
        partition by step order by position rows between 12 preceding and 1 preceding
    ) as text_before,
    question_divergence
from tokens
inner join worst using (step)
where position between worst_position - 12 and worst_position
qualify position = worst_position
order by divergence desc, question_id
