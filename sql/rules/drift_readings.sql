-- One row per drift check, question, reading and token that has two probabilities.
-- A jump is one token's change of log-odds. A shift is a reading's mean change, each token weighed by
-- p(1 - p): that puts certain and uncertain tokens on one scale, so that a short sample of noise can
-- be set against a long path. It leaves out the largest change, which is judged as a jump.
with tokens as (
    select
        *,
        abs(probability - new_probability) as change,
        (probability + new_probability) / 2 * (1 - (probability + new_probability) / 2) as doubt,
        -- Beyond 1% and 99%, a change of log-odds changes no choice.
        least(0.99, greatest(0.01, probability)) as p,
        least(0.99, greatest(0.01, new_probability)) as q
    from store.drift_tokens
    where probability is not null and new_probability is not null
)

select
    * exclude (p, q),
    ln(q / (1 - q)) - ln(p / (1 - p)) as jump,
    (sum(change) over path - max(change) over path) / (sum(doubt) over path + 0.1) as shift,
    position / max(position + 1) over path as progress
from tokens
window path as (partition by check_id, question_id, is_noise, reading)
