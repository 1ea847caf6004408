-- One row per night: whether the questions answered so far settle it, and after how many.
-- `changes` has a row for each night, series and answered question, in the order of `turn`. A series
-- is one claim: a method against one baseline, over all sets or over a set with a margin of its own.
--
-- Each test bets against its hypothesis, question by question, with a stake that depends only on
-- earlier questions. If the hypothesis is true, the chance that the winnings ever reach 1 / level is
-- at most that level (Ville's inequality), so the result may be read after every question.
with history as (
    select
        *,
        -- Until answers show otherwise, 1 in 20 is expected to flip.
        (coalesce(sum(worst_change ** 2) over earlier, 0) + 1) / (count(*) over earlier + 20)
            as flip_rate,
        (2 - coalesce(sum(best_change) over earlier, 0))
        / (4 + coalesce(sum(best_change ** 2) over earlier, 0)) as excess_broken
    from changes
    window earlier as (
        partition by night, series order by turn rows between unbounded preceding and 1 preceding
    )
),

stakes as (
    select
        *,
        -- Kelly's stake for an unchanged model whose answers flip at that rate.
        (sqrt(flip_rate ** 2 + 4 * margin ** 2) - flip_rate) / (2 * margin) as pass_stake,
        least(0.8, greatest(0.1, excess_broken)) as regression_stake
    from history
),

log_winnings as (
    select
        night,
        series,
        turn,
        sum(ln(1 + pass_stake * (worst_change + margin))) over so_far as against_drop_of_margin,
        sum(ln(1 - regression_stake * best_change)) over so_far as against_no_drop
    from stakes
    window so_far as (partition by night, series order by turn)
),

-- A pass needs every series, so each has the whole level. Any one is a regression, so they share it.
crossings as (
    select
        night,
        min(turn) filter (against_drop_of_margin >= -ln($pass_level)) as passed_at,
        min(turn) filter (against_no_drop >= -ln($regression_level / $series)) as regressed_at
    from log_winnings
    group by night, series
)

select
    night,
    case
        when count(regressed_at) > 0 then 'regression'
        when count(passed_at) = $series then 'pass'
    end as verdict,
    case verdict when 'regression' then min(regressed_at) when 'pass' then max(passed_at) end + 1
        as questions
from crossings
group by night
