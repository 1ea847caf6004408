-- One row per drift check, question and reading: how far its tokens' probabilities moved.
-- A jump is one token's change of log-odds. A shift is a reading's mean change, each token weighed by
-- p(1 - p): that puts certain and uncertain tokens on one scale, so that a short sample of noise can
-- be set against a long path. It leaves out the largest change, which is judged as a jump.
with tokens as (
    select
        check_id,
        step,
        is_noise,
        reading,
        position,
        new_probability,
        new_token is not null as has_flipped,
        stats.token_divergence(probability, new_probability) as nats,
        abs(probability - new_probability) as change,
        (probability + new_probability) / 2 * (1 - (probability + new_probability) / 2) as doubt,
        -- Beyond 1% and 99%, a change of log-odds changes no choice.
        least(0.99, greatest(0.01, probability)) as p,
        least(0.99, greatest(0.01, new_probability)) as q,
        ln(q / (1 - q)) - ln(p / (1 - p)) as jump,
        position / max(position + 1) over (partition by check_id, step, is_noise, reading) as progress
    from store.drift_tokens
    where probability is not null and new_probability is not null
),

first_readings as (
    select
        check_id,
        step,
        is_noise,
        position,
        new_probability as first_probability,
        change as first_change,
        jump as first_jump
    from tokens
    where reading = 0
)

select
    check_id,
    step,
    is_noise,
    reading,
    count(*) as tokens,
    count(*) filter (has_flipped) as flips,
    sum(nats) as nats,
    (sum(change) - max(change)) / (sum(doubt) + 0.1) as shift,
    sum(change) filter (progress < 1 / 3) / (sum(doubt) filter (progress < 1 / 3) + 1e-3)
        as early_shift,
    sum(change) filter (progress >= 2 / 3) / (sum(doubt) filter (progress >= 2 / 3) + 1e-3)
        as late_shift,
    max(abs(jump)) as largest_jump,
    list(abs(jump)) filter (is_noise) as noise_jumps,
    -- A later reading repeats the first where it lies at most half as far from it as the base does.
    sum(abs(new_probability - first_probability)) < sum(first_change) / 2 as repeats_path,
    max(if(abs(jump - first_jump) < abs(first_jump) / 2, abs(first_jump), 0)) as repeated_jump
from tokens
left join first_readings using (check_id, step, is_noise, position)
group by check_id, step, is_noise, reading
