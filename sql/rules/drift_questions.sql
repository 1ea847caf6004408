-- One row per drift check and question: whether it moved by more than the server's own noise.
-- A reading stands out if its shift, or any token's jump, is beyond the noise. A question whose first
-- reading does is a suspect and is read again, since a large model has rare large noise.
with shifts as (
    select
        check_id,
        question_id,
        any_value(shift) filter (is_noise) as own_noise,
        any_value(shift) filter (not is_noise) as shift
    from rule.drift_readings
    where reading = 0
    group by check_id, question_id
),

-- The others' noise is taken a little low, as a bad replica inflates up to half of the samples.
-- The base may have met a busier server. If the typical shift is under 3 times the noise, it is taken for that.
typical as (
    select
        check_id,
        quantile_cont(own_noise, 0.4) as usual_noise,
        median(shift) / (usual_noise + 1e-9) as ratio,
        case when ratio between 1 and 3 then ratio else 1 end as load
    from shifts
    group by check_id
),

-- A question's own noise may be low by luck. The constants cover a server that repeats itself exactly.
bars as (
    select
        * exclude (is_suspect, has_moved),
        greatest(least_noise, own_noise, usual_noise) as noise,
        4 * greatest(least_noise, load * own_noise, load * usual_noise) + 0.01 as least_shift,
        5 * least_shift + 0.15 as freak_jump,
        -- No noise excuses a fall from 99% to 20% that repeats.
        least(6, freak_jump) as least_jump
    from store.drift_questions
    left join shifts using (check_id, question_id)
    left join typical using (check_id)
),

tokens as (
    select
        readings.*,
        readings.shift > least_shift as is_shifted,
        -- A noise sample that met a bad replica is off throughout, which is no freak.
        abs(jump) > if(is_noise, freak_jump, least_jump) as has_jumped
    from rule.drift_readings as readings
    inner join bars using (check_id, question_id)
),

-- A later reading repeats the first where it lies at most half as far from it as the base does.
repeats as (
    select
        check_id,
        question_id,
        later.reading,
        any_value(first.is_shifted)
        and sum(abs(later.new_probability - first.new_probability)) < sum(first.change) / 2
            as repeats_shift,
        max(case
            when first.has_jumped and abs(later.jump - first.jump) < abs(first.jump) / 2
                then abs(first.jump)
            else 0
        end) as repeated_jump
    from (from tokens where not is_noise and reading = 0) as first
    inner join (from tokens where not is_noise and reading > 0) as later
        using (check_id, question_id, position)
    group by check_id, question_id, later.reading
),

-- Noise does not repeat a whole path's shift, nor a token's fall from 99% to 20%. So once is enough for
-- those, which also finds one bad replica among several. A token may waver between two nearer values,
-- so a smaller jump has to be there nearly every time.
moves as (
    select
        check_id,
        question_id,
        bool_or(repeats_shift or repeated_jump > 6) or avg((repeated_jump > 0)::integer) >= 0.8
            as is_repeated
    from repeats
    group by check_id, question_id
),

counts as (
    select
        check_id,
        question_id,
        bool_or(is_shifted or has_jumped) filter (not is_noise and reading = 0) as is_suspect,
        count(distinct reading) filter (not is_noise) as readings,
        count(distinct reading) filter (not is_noise and (is_shifted or has_jumped)) as odd_readings,
        count(*) filter (is_noise) as noise_tokens,
        count(*) filter (is_noise and has_jumped) as noise_jumps
    from tokens
    group by check_id, question_id
)

-- has_moved is null for a question that could not be read, and for a suspect until it is read again.
select *, is_suspect and is_repeated as has_moved
from bars
left join counts using (check_id, question_id)
left join moves using (check_id, question_id)
