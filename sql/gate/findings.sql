-- One row per row of figures: its level after the correction, what it finds, and what that means for
-- the verdict. Only a drop fails, so two-sided levels may add up to twice alpha.
with weighted as (
    select
        *,
        case
            when not is_sound then null
            when not is_score then scope || ' ' || metric
            when not is_gated then null
            when name is not null then 'named scores'
            else scope
        end as family,
        case family when 'all' then 6 when 'set' then 2 else 1 end
        * if(reference = 'baseline', 3, 1) as weight,
        row_number() over (partition by model, reference, family order by least_p_value) as place
    from figures
),

-- Lengths and times are outside the correction: to count, a change in them must also be large.
shares as (
    select
        *,
        getvariable('alpha') * if(
            is_score,
            2 * weight / sum(weight) filter (place = 1 and is_score and family is not null)
                over (partition by model),
            1
        ) as family_level
    from weighted
),

-- Tarone's correction: a test with too few flips to reach its level takes no share.
leveled as (
    select
        *,
        count(*) filter (place = 1 or family = 'all' or least_p_value < family_level / (place - 1))
            over (partition by model, reference, family) as tests,
        case when family is not null or not is_gated and scope != 'slice'
            then least(getvariable('alpha'), family_level / tests)
        end as level,
        case when is_score then coalesce(own_margin, getvariable('margin')) * if(
            method = 'all-wordings',
            stats.valid_share(
                base_mean, any_value(base_mean) filter (metric = 'accuracy (cot)') over subject
            ),
            1
        ) end as margin,
        case when not is_score then (getvariable('limits') ->> metric)::double end as ratio_limit,
        -- Over all wordings, the original one alone can only show a regression.
        reference != 'partial night'
        and (is_main or not bool_or(is_main and method = 'all-wordings') over subject) as may_block,
        -- A score or a reference that covers few of the questions cannot rule out the margin alone.
        2 * questions >= max(questions) filter (is_score and reference != 'partial night')
            over (partition by model, scope, entry) as is_broad
    from shares
    window subject as (partition by model, reference, scope, entry, column_name, value)
),

found as (
    select
        * exclude (family, weight, place, family_level, tests),
        p_value < coalesce(level, 0.05) as is_significant,
        is_score and is_significant and total < 0
            and coalesce(best_p_value, 0) < coalesce(level, 0.05)
        and (scope != 'slice' or -difference > margin) as is_significant_drop,
        -- Too few questions, or passages, for any test, and yet they lost nearly all that they had.
        new_mean <= base_mean / 4 and stats.mean_bound(total, squares, questions, 1) < -margin
            as has_collapsed,
        case metric
            when 'tokens' then greatest(new_mean, base_mean) >= 1.5 * least(new_mean, base_mean)
            when 'latency' then new_mean >= 2 * base_mean and difference >= 0.1
            else new_mean >= 1.5 * base_mean and difference >= 0.05
        end as is_large,
        case
            -- A set's questions are asked together, so one pause of the server moves them all.
            when scope = 'set' and metric in ('latency', 'retries') then 'not tested'
            when metric = 'reworded_gain' then if(
                base_mean >= 0.05 and is_significant and best_p_value < level, 'gain shrank', 'steady'
            )
            when new_mean > ratio_limit * base_mean and difference > 0 and is_significant
                then 'over limit'
            when new_mean > ratio_limit * base_mean and scope = 'all' then 'near limit'
            when not is_score and is_significant and is_large
                then if(difference > 0, 'grew', 'shrank')
            when not is_score then if(is_large and difference != 0, 'too few questions', 'steady')
            when is_significant_drop then 'significant drop'
            when ci_high < -margin then 'likely drop'
            when has_collapsed then 'collapsed'
            when base_total > 0 and broken = 0 then 'none broke'
            -- Otherwise the loss of every right answer would be within the margin.
            when base_mean <= margin and ci_low <= 0 then 'nothing to lose'
            when ci_low >= -margin then 'within margin'
            else 'too few questions'
        end as finding
    from leveled
)

select
    *,
    is_gated and may_block and is_score and is_broad
    and (scope = 'all' or scope = 'set' and own_margin is not null) as must_pass,
    case
        when not (is_gated and is_sound) then 'pass'
        when finding in ('significant drop', 'over limit') then 'regression'
        when may_block and finding in ('likely drop', 'collapsed', 'near limit') then 'inconclusive'
        when must_pass and finding in ('too few questions', 'nothing to lose') then 'inconclusive'
        else 'pass'
    end as gate
from found
