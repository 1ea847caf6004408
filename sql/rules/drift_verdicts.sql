-- One row per drift check. The test is a sign test on whole questions, as a bet: the stake grows 1.8
-- times where a question has moved and shrinks to a fifth where it has not. If an unchanged model
-- moves at most half of them, the stake ever reaches 100 at most once in 100 checks (Ville's
-- inequality), so the check may stop at any question. Replicas share that 1 in 100.
with bets as (
    select
        *,
        exp(sum(case when has_moved then ln(1.8) when not has_moved then ln(0.2) else 0 end)
            over (partition by check_id order by step)) as stake,
        sum(nats) over whole / sum(tokens) over whole as divergence,
        sum(flips) over whole / sum(tokens) over whole as flipped_share
    from rule.drift_questions
    window whole as (partition by check_id)
),

totals as (
    select
        check_id,
        count(*) filter (tokens > 0 or other_input is not null) as questions,
        count(has_moved) as judged,
        count(*) filter (has_moved) as moved_questions,
        coalesce(sum(tokens), 0) as all_tokens,
        max(other_input) as other_input,
        least(1, getvariable('replicas')::integer / max(stake)) as p_value,
        arg_max(stake, step) as last_stake,
        any_value(divergence) as mean_divergence,
        any_value(flipped_share) as mean_flipped,
        -- The variances of those two ratios, with questions as clusters.
        sum((nats - divergence * tokens) ** 2) / sum(tokens) ** 2 as divergence_variance,
        sum((flips - flipped_share * tokens) ** 2) / sum(tokens) ** 2 as flipped_variance,
        nullif(count(nats) - 1, 0) as freedom,
        median(shift) as shift,
        median(noise) as noise,
        median(late_shift) > 3 * median(early_shift) as is_growing
    from bets
    group by check_id
),

tested as (
    select
        *,
        case
            when other_input is not null or p_value <= 0.01 then true
            when judged > 0 then false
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
)

select
    check_id,
    is_changed,
    coalesce(is_changed, false) or last_stake < 0.01 as is_settled,
    case
        when is_changed is not true then null
        when other_input is not null then other_input
        when is_growing then 'position'
        when mean_divergence < 0.02 then 'precision'
        when mean_divergence > 0.1 then 'weights'
        else 'unknown'
    end as cause,
    case when judged > 0 then p_value end as p_value,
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
    noise
from tested
