-- One row per drift check and question: how far its tokens moved, beside the server's own noise.
-- A shift is the mean change of log-odds, each token weighed by p(1 - p). That puts certain and
-- uncertain tokens on one scale, so that a short sample of noise can be set against a long path.
with readings as (
    select
        *,
        abs(probability - new_probability) as change,
        (probability + new_probability) / 2 * (1 - (probability + new_probability) / 2) as doubt,
        position / max(position + 1) over (partition by check_id, question_id, is_noise) as progress
    from store.drift_tokens
    where probability is not null and new_probability is not null
),

sums as (
    select
        check_id,
        question_id,
        count(*) filter (not is_noise) as tokens,
        count(new_token) filter (not is_noise) as flips,
        sum(stats.token_divergence(probability, new_probability)) filter (not is_noise) as nats,
        sum(change) filter (not is_noise) / (sum(doubt) filter (not is_noise) + 1e-3) as shift,
        sum(change) filter (not is_noise and progress < 1 / 3)
        / (sum(doubt) filter (not is_noise and progress < 1 / 3) + 1e-3) as early_shift,
        sum(change) filter (not is_noise and progress >= 2 / 3)
        / (sum(doubt) filter (not is_noise and progress >= 2 / 3) + 1e-3) as late_shift,
        sum(change) filter (is_noise) as noise_change,
        sum(doubt) filter (is_noise) + 1e-3 as noise_doubt
    from readings
    group by check_id, question_id
),

-- A question's own noise may be low by luck, so that of the questions so far is its least.
floors as (
    select
        *,
        least(most_noise, greatest(
            least_noise,
            noise_change / noise_doubt,
            sum(noise_change) over so_far / sum(noise_doubt) over so_far
        )) as noise
    from store.drift_questions
    left join sums using (check_id, question_id)
    window so_far as (partition by check_id order by step)
)

-- An unchanged model's shift and noise are alike, so it passes this well under half of the time.
-- The constant covers the rounding of a server that happens to repeat itself exactly.
select *, shift > 2 * noise + 0.01 as has_moved
from floors
