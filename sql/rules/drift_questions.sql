-- One row per drift check and question: whether it moved by more than the server's own noise.
-- A reading stands out if its shift, or any token's jump, is beyond the noise. A question whose first
-- reading does is a suspect and is read again, since a large model has rare large noise.
with shifts as (
    select
        check_id,
        step,
        any_value(shift) filter (is_noise) as own_noise,
        any_value(shift) filter (not is_noise) as shift
    from store.drift_readings
    where reading = 0
    group by check_id, step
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
thresholds as (
    select
        * exclude (is_suspect, has_moved),
        greatest(least_noise, own_noise, usual_noise) as noise,
        4 * greatest(least_noise, load * own_noise, load * usual_noise) + 0.01 as least_shift,
        5 * least_shift + 0.15 as outlier_threshold,
        -- No noise excuses a fall from 99% to 20% that repeats.
        least(6, outlier_threshold) as least_jump,
        -- One response stops where the other goes on, and that was no near tie. Or three quarters
        -- of all responses are far shorter, or far longer, which shows even where the two part sooner.
        ending != 'alike' and (
            ending_probability >= 0.8
            or count(ending) over (partition by check_id, ending)
            >= greatest(4, 0.75 * count(ending) over (partition by check_id))
        ) as has_other_ending
    from store.drift_questions
    left join shifts using (check_id, step)
    left join typical using (check_id)
),

readings as (
    select
        readings.*,
        readings.shift > least_shift or largest_jump > least_jump as stands_out,
        repeats_path and thresholds.shift > least_shift as repeats_shift,
        repeated_jump > least_jump as repeats_jump,
        -- A noise sample that met a bad replica is off throughout, and has no outlier.
        len([jump for jump in noise_jumps if jump > outlier_threshold]) as outliers
    from store.drift_readings as readings
    inner join thresholds using (check_id, step)
),

counts as (
    select
        check_id,
        step,
        bool_or(stands_out) filter (not is_noise and reading = 0) as is_suspect,
        -- Noise does not repeat a whole path's shift, nor a token's fall from 99% to 20%. So once is
        -- enough for those, which also finds one bad replica among several. A token may waver between
        -- two nearer values, so a smaller jump has to be there nearly every time.
        bool_or(repeats_shift or repeated_jump > 6) filter (reading > 0)
        or avg(repeats_jump::integer) filter (reading > 0) >= 0.8 as is_repeated,
        count(*) filter (not is_noise) as readings,
        count(*) filter (not is_noise and stands_out) as odd_readings,
        coalesce(sum(tokens) filter (is_noise), 0) as noise_tokens,
        coalesce(sum(outliers), 0) as noise_jumps
    from readings
    group by check_id, step
)

-- has_moved is null for a question that could not be read, and for a suspect until it is read again.
select *, is_suspect and is_repeated or has_other_ending is true as has_moved
from thresholds
left join counts using (check_id, step)
