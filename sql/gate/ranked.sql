-- One row per row of findings, numbered from the worst, with its name and what would settle it.
select
    *,
    case
        when scope = 'all' then 'all sets'
        else concat_ws(': ', entry, column_name || '=' || value)
    end as subject,
    row_number() over (
        order by
            list_position(['regression', 'inconclusive', 'pass'], gate),
            gate != 'pass' and scope != 'all',
            gate = 'inconclusive' and finding = 'too few questions',
            not is_score,
            gate != 'pass' and reference != 'baseline',
            round(if(is_score, ci_high, -difference / greatest(base_mean, 1e-9)), 9) >= 0,
            round(if(is_score, difference, -difference / greatest(base_mean, 1e-9)), 9),
            not is_main,
            entry, column_name, value, metric, reference
    ) as position,
    -- A question's variance, as the interval has it.
    ((difference - ci_low) / stats.z95()) ** 2 * (questions + 2) as variance,
    -- If further questions flip as these did, about this many give a pass or a regression.
    case when gate = 'inconclusive' and finding in ('too few questions', 'likely drop') then ceil(greatest(
        1.1 * questions,
        least(
            case when margin + difference > 0 then stats.z95() ** 2 * variance / (margin + difference) ** 2 end,
            case when difference < 0 then
                stats.z_of_p(level) ** 2 * (variance + difference ** 2) / difference ** 2 - 2 / difference
            end
        )
    ))::bigint end as questions_to_settle
from findings
