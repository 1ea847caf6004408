-- One row per drift check: changed, unchanged or, where is_changed is null, inconclusive.
--
-- The base's reading had noise too, and an outlier in it looks like a move however often the question
-- is read again. So the moves must be too many in two ways, and p_value is the larger of the two:
--   Against today's readings. Outliers would fall on the base's and on today's in proportion.
--   Against the noise samples, which were generated and then scored as the base's path is, and
--   against 1 question in 100 where they show fewer jumps than that.
-- The level is 1 in 200, as a check looks several times. Replicas share it.
with sizes as (
    select check_id, step, tokens, flips, nats, early_shift, late_shift
    from store.drift_readings
    where not is_noise and reading = 0
),

questions as (
    select
        *,
        sum(nats) over whole / sum(tokens) over whole as divergence,
        sum(flips) over whole / sum(tokens) over whole as flipped_share
    from rule.drift_questions
    left join sizes using (check_id, step)
    window whole as (partition by check_id)
),

totals as (
    select
        check_id,
        count(*) filter (has_moved is not null or other_input is not null) as questions,
        count(step) as asked,
        count(has_moved) as judged,
        count(*) filter (has_moved) as moved_questions,
        count(*) filter (has_other_ending) as other_endings,
        coalesce(sum(odd_readings) filter (not has_moved), 0)::bigint as unrepeated_moves,
        sum(readings) as todays_readings,
        sum(noise_jumps) / nullif(sum(noise_tokens), 0) * avg(tokens) as jumps_a_path,
        coalesce(sum(tokens), 0) as all_tokens,
        max(other_input) as other_input,
        any_value(divergence) as mean_divergence,
        any_value(flipped_share) as mean_flipped,
        -- The variances of those two ratios, with questions as clusters.
        sum((nats - divergence * tokens) ** 2) / sum(tokens) ** 2 as divergence_variance,
        sum((flips - flipped_share * tokens) ** 2) / sum(tokens) ** 2 as flipped_variance,
        nullif(count(nats) - 1, 0) as freedom,
        median(shift) as shift,
        quantile_cont(shift, 0.25) as low_shift,
        median(noise) as noise,
        median(least_shift) as least_shift,
        median(least_jump) as least_jump,
        median(late_shift) > 3 * median(early_shift) as is_growing
    from (select distinct check_id from store.drift_checks)
    left join questions using (check_id)
    group by check_id
),

-- Clopper and Pearson's one-sided 95% bound on the share that moved, rounded up to a thousandth.
-- A question that could not be read may have.
bounds as (
    select check_id, min(share) as moved_share_high
    from totals, (select range / 1000 as share from range(1, 1000))
    where stats.binomial_tail(judged - moved_questions, asked, 1 - share) <= 0.05
    group by check_id
),

tested as (
    select
        *,
        case when judged > 0 then least(1, getvariable('replicas')::integer * greatest(
            stats.binomial_tail(
                moved_questions, moved_questions + unrepeated_moves, (judged / (judged + todays_readings))::double
            ),
            least(
                stats.binomial_tail(moved_questions, judged, greatest(0.01, least(0.99, 1 - exp(-jumps_a_path)))),
                -- A server that ends responses by force spoils the noise samples too.
                stats.binomial_tail(other_endings, judged, 0.01)
            )
        )) end as p_value,
        p_value <= 0.005 as have_too_many_moved,
        case
            when other_input is not null or other_model is not null or have_too_many_moved then true
            -- These speak against it: more moves than outliers explain, and a slight shift in most questions.
            when moved_questions > unrepeated_moves + if(noise > 0.01, 0.01 * judged, 0) then null
            when shift > 2 * noise + 0.01 then null
            -- In so much noise a change would be lost.
            when noise > 0.5 or unrepeated_moves > 0.2 * judged then null
            when moved_share_high <= 0.05 then false
            when judged = base_questions and moved_questions < 0.05 * judged then false
        end as is_changed,
        stats.t95(freedom) * sqrt((freedom + 1) / freedom) as reach,
        -- As many independent tokens would give an interval as wide.
        least(
            all_tokens,
            mean_flipped * (1 - mean_flipped) * (stats.z95() / reach) ** 2
            / nullif(flipped_variance, 0)
        ) as effective_tokens,
        exp(reach * sqrt(divergence_variance) / nullif(mean_divergence, 0)) as factor
    from totals
    inner join (select distinct check_id, other_model, base_questions from store.drift_checks)
        using (check_id)
    left join bounds using (check_id)
)

select
    check_id,
    is_changed,
    is_changed is not null as is_settled,
    case
        when is_changed is not true then null
        when other_input is not null then other_input
        when have_too_many_moved is not true then 'identity'
        when other_endings >= moved_questions / 2 and shift <= 2 * noise + 0.01 then 'ending'
        when low_shift <= 2 * noise + 0.01 then 'some questions'
        when is_growing then 'position'
        when mean_divergence < 0.02 then 'precision'
        when mean_divergence > 0.1 then 'weights'
        else 'unknown'
    end as cause,
    p_value,
    questions,
    moved_questions,
    all_tokens as tokens,
    mean_divergence as divergence,
    case when mean_divergence = 0 then 0 else mean_divergence / factor end as divergence_low,
    case when mean_divergence = 0 then 0 else mean_divergence * factor end as divergence_high,
    mean_flipped as flipped_share,
    stats.wilson_bound(mean_flipped * effective_tokens, effective_tokens, -1) as flipped_low,
    stats.wilson_bound(mean_flipped * effective_tokens, effective_tokens, 1) as flipped_high,
    shift,
    noise,
    unrepeated_moves,
    case when judged > 0 then coalesce(moved_share_high, 1) end as moved_share_high,
    least_shift,
    least_jump
from tested
